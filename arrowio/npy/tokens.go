package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/indexed"
	"headrace/arrowio/store"
)

// WantedTokens reports whether a file in a folder holds tokens.
func WantedTokens(name string) bool {
	return hasExtension(name, ".bin", ".npy", ".dat", ".ds", ".tok", ".tokens")
}

// Tokens say how flat files are cut into sequences.
type Tokens struct {
	Length      int    `json:"seq_len" plan:"required"`
	DType       string `json:"dtype" plan:"required"`
	HeaderBytes *int   `json:"header_bytes"`
}

// Leftovers are the tokens that follow each file's last whole sequence, and so are never read. Those of
// compressed files are not counted, since that would take a pass.
type Leftovers struct {
	Tokens, Of int
	Short      []string // The files that have tokens, but no whole sequence.

	mutex sync.Mutex
}

func (l *Leftovers) add(file string, tokens, length int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.Tokens, l.Of = l.Tokens+tokens%length, l.Of+tokens
	if 0 < tokens && tokens < length {
		l.Short = append(l.Short, file)
	}
}

// Measure counts the sequences of the files, and adds to left what lies outside them.
func (t Tokens) Measure(files []store.File, limit int, left *Leftovers) (*indexed.Catalog, error) {
	item := t.item()
	switch {
	case t.Length < 1 || t.Length > math.MaxInt32:
		return nil, fmt.Errorf("seq_len is %d; it must be from 1 to 2**31 - 1", t.Length)
	case item == nil:
		return nil, fmt.Errorf(`dtype is %q; it must be an integer or a float, such as "uint16"`, t.DType)
	case t.HeaderBytes != nil && *t.HeaderBytes < 0:
		return nil, fmt.Errorf("header_bytes is %d; it must be 0 or more", *t.HeaderBytes)
	}
	return open(files, limit, func(s *source) ([]member, error) {
		m, err := whole(s, "tokens")
		if err != nil {
			return nil, err
		}
		m.array = &array{item: item, shape: []int{t.Length}, rows: -1}
		if t.HeaderBytes != nil {
			m.start = *t.HeaderBytes
		} else if err := m.findHeader(s); err != nil {
			return nil, err
		}
		if m.size < 0 {
			return []member{m}, nil
		} else if m.size < m.start {
			return nil, store.CutShort("inside its header")
		}
		m.rows = (m.size - m.start) / m.rowBytes()
		left.add(s.path, (m.size-m.start)/item.size, t.Length)
		return []member{m}, checkWholeTokens(m.size-m.start, item)
	})
}

// item accepts our names, and NumPy's codes such as ">u2", which can also give a byte order.
func (t Tokens) item() *dtype {
	code := t.DType
	for own, kind := range numbers {
		if kind.String() == code && own[0] != 'c' {
			code = "<" + own
		}
	}
	if d, err := parseLeaf(code); err == nil && d.t.Kind.Numeric() && d.t.Kind != column.Bool {
		return d
	}
	return nil
}

func checkWholeTokens(size int, item *dtype) error {
	if size%item.size != 0 {
		return fmt.Errorf("%w, or has another dtype: it ends inside a token of %d bytes. Check dtype, or copy the file again",
			store.ErrCutShort, item.size)
	}
	return nil
}

// The first word of a token file of llm.c, for GPT-2 and for Llama 3.
const llmcGPT, llmcLlama = 20240520, 20240801

// findHeader makes sure that no header of a well-known kind is taken for tokens.
func (m *member) findHeader(s *source) error {
	r, err := m.open(s)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	head := make([]byte, len(magic))
	if _, err := io.ReadFull(r, head); err != nil {
		return nil // Reading the tokens reports what is wrong.
	}
	if word := binary.LittleEndian.Uint32(head); word == llmcGPT || word == llmcLlama {
		return indexed.Mistakef("it begins with the header of llm.c. Pass header_bytes=1024")
	} else if string(head) != magic {
		return nil
	}
	saved, err := readHeader(io.MultiReader(bytes.NewReader(head), r))
	switch {
	case err != nil:
		return err
	case saved.item.t != m.item.t || saved.fortran:
		return indexed.Mistakef("it is a NumPy array of %s, and not flat %s. Correct dtype, or use read_npy", saved.rowType(), m.item.t)
	case m.size >= 0 && m.size < saved.start+saved.rows*saved.rowBytes():
		return store.CutShort("before the end that its header promises")
	case m.size > saved.start+saved.rows*saved.rowBytes():
		return errMore
	}
	m.start, m.item = saved.start, saved.item
	return nil
}
