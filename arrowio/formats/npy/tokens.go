package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/megatron"
	"headrace/arrowio/storage"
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
func (t Tokens) Measure(files []storage.File, limit int, left *Leftovers) (*indexed.Catalog, error) {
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
		}
		if err := m.findHeader(s, t.HeaderBytes != nil); err != nil {
			return nil, err
		} else if err := checkIndex(*s.file, m.item); err != nil {
			return nil, err
		}
		if m.size < 0 {
			return []member{m}, nil
		} else if m.size < m.start {
			return nil, storage.CutShort("inside its header")
		}
		m.rows = (m.size - m.start) / m.rowBytes()
		left.add(s.file.Path, (m.size-m.start)/item.size, t.Length)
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
			storage.ErrCutShort, item.size)
	}
	return nil
}

// llmcKinds gives the dtype for the first word of a token file of llm.c: GPT-2's, or Llama 3's, which fits int32.
var llmcKinds = map[uint32]column.Kind{20240520: column.Uint16, 20240801: column.Int32}

// findHeader makes sure that no header of a well-known kind is taken for tokens, or contradicted.
// If the header's size is given, it is in m.start.
func (m *member) findHeader(s *source, given bool) error {
	r, err := m.open(s)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	head := make([]byte, megatron.HeadBytes)
	n, _ := io.ReadFull(r, head) // Reading the tokens reports what is wrong.
	llmc, isLLMC := llmcKinds[binary.LittleEndian.Uint32(head)]
	switch kinds := megatron.KindsIn(head[:n]); {
	case kinds != nil:
		return indexed.ArgumentErrorf("it is the index of a .bin file, and holds no tokens. Use read_megatron, "+
			"or give the .bin files alone, with dtype=%q", kinds[0].String())
	case isLLMC && (!given || m.start > 0 && !m.item.readsTokensOf(llmc)):
		return indexed.ArgumentErrorf("it begins with the header of llm.c. Pass header_bytes=1024 and dtype=%q", llmc.String())
	case bytes.HasPrefix(head, []byte(magic)):
		return m.skipNumPyHeader(io.MultiReader(bytes.NewReader(head[:n]), r), given)
	case !given && hasExtension(s.file.Path, ".idx", ".index", ".json", ".metadata"):
		return indexed.ArgumentErrorf("it is named as an index or metadata is. Give the token files alone or, if it is one, pass header_bytes=0")
	}
	return nil
}

func (m *member) skipNumPyHeader(r io.Reader, given bool) error {
	saved, err := readHeader(r)
	switch {
	case err != nil:
		return err
	case saved.item.t != m.item.t || saved.fortran:
		return indexed.ArgumentErrorf("it is a NumPy array of %s, and not flat %s. Correct dtype, or use read_npy", saved.rowType(), m.item.t)
	case given && m.start < saved.start:
		return indexed.ArgumentErrorf("it is a NumPy array whose header has %d bytes. Leave header_bytes out", saved.start)
	case m.size >= 0 && m.size < saved.start+saved.rows*saved.rowBytes():
		return storage.CutShort("before the end that its header promises")
	case m.size > saved.start+saved.rows*saved.rowBytes():
		return errMore
	}
	m.start, m.item = max(m.start, saved.start), saved.item
	return nil
}
