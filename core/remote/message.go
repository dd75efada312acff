package remote

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/diskcache"
)

// Type is that of a message.
var Type = column.StructOf([]column.Field{
	{Name: "0", Type: column.ListOf(column.Scalar(column.Int64))},
	{Name: "1", Type: column.ListOf(column.Scalar(column.Uint8))},
}, true)

// A PositionedChunk is a chunk, whose Mark does not travel, and the position after its last element.
type PositionedChunk struct {
	*core.Chunk
	After *core.Position
}

// Status is what a run has to tell besides its elements.
type Status struct {
	Locations   [][]byte          `json:",omitempty"` // The ID of each that has been added. A path need not be UTF-8.
	Stats       []core.StatsDelta `json:",omitempty"`
	Notices     []core.Notice     `json:",omitempty"`
	CorruptFile string            `json:",omitempty"` // See core.CorruptionFlag.
	Ended       bool              `json:",omitempty"` // No message follows.
	Failure     *core.Error       `json:",omitempty"` // Why, unless the elements ran out.

	Reads []diskcache.Read `json:",omitempty"` // What the functions have read, if a cache follows.
}

type footer struct {
	Status
	Types   []string
	Entries []entry
}

type entry struct {
	Data, Tags block
	Depth      int
	Lead       core.Tag
	Fault      *core.Error `json:",omitempty"`
	After      *core.Position
}

// A block is the number of a type in the footer, and where a record batch of it begins and ends.
type block [3]int

// eachToken gives f every token in the footer.
func (l *footer) eachToken(f func(token *int64)) {
	for i := range l.Entries {
		if fault := l.Entries[i].Fault; fault != nil {
			f(&fault.Token)
		}
	}
	for i := range l.Notices {
		f(&l.Notices[i].Token)
	}
	if l.Failure != nil {
		f(&l.Failure.Token)
	}
}

func recordOf(t *column.Type) *column.Type {
	return column.StructOf([]column.Field{{Name: "value", Type: t}}, false)
}

type encoder struct {
	footer
	memory  *mem.Account
	out     mem.Buffer
	records []*column.Type
	writers []*ipc.Writer
}

func (e *encoder) Write(bytes []byte) (int, error) {
	at := len(e.out.Bytes)
	e.out = e.out.Resize(e.memory, at+len(bytes))
	return copy(e.out.Bytes[at:], bytes), nil
}

func (e *encoder) add(c *column.Column) block {
	i := slices.IndexFunc(e.records, func(record *column.Type) bool { return record.Fields[0].Type == c.Type })
	if i < 0 {
		i, e.records, e.Types = len(e.records), append(e.records, recordOf(c.Type)), append(e.Types, c.Type.Notation())
		e.writers = append(e.writers, ipc.NewWriter(e, e.records[i], false))
	}
	start := len(e.out.Bytes)
	e.writers[i].Write(&column.Column{Type: e.records[i], Len: c.Len, Children: []column.Column{*c}})
	return block{i, start, len(e.out.Bytes)}
}

// Encode borrows chunks, and returns their message.
func Encode(a *mem.Account, chunks []PositionedChunk, status Status) column.Column {
	size := 0
	for _, chunk := range chunks {
		size += chunk.Size()
	}
	p := encoder{footer: footer{Status: status}, memory: a, out: a.Alloc(size+size/16+16<<10).Resize(a, 0)}
	for _, chunk := range chunks {
		e := entry{Depth: chunk.Depth, Lead: chunk.Lead, Fault: chunk.Fault, After: chunk.After}
		if e.Fault == nil {
			e.Data, e.Tags = p.add(&chunk.Data), p.add(&chunk.Tags)
		}
		p.Entries = append(p.Entries, e)
	}
	var tokens []int64
	p.eachToken(func(token *int64) {
		if *token != 0 {
			tokens = append(tokens, *token)
		}
	})
	text, _ := json.Marshal(&p.footer) // It holds only numbers and strings.
	_, _ = p.Write(binary.LittleEndian.AppendUint64(text, uint64(len(text))))

	bytes := column.Column{Type: column.Scalar(column.Uint8), Len: len(p.out.Bytes), Data: p.out}
	return column.Column{Type: Type, Len: 1, Children: []column.Column{
		column.AsOneList(a, column.FromValues(a, column.Int64, tokens)), column.AsOneList(a, bytes),
	}}
}

// A Decoder decodes messages. The zero value is ready.
type Decoder struct{ records map[string]*column.Type }

var errMalformed = errors.New("this is not a message of this release of Headrace")

// Decode borrows a message, and returns chunks that are slices of it.
func (d *Decoder) Decode(a *mem.Account, message *column.Column) (chunks []PositionedChunk, _ Status, _ error) {
	if message.Type != Type || message.Len != 1 {
		return nil, Status{}, errMalformed
	}
	tokens, bytes := message.Children[0].Values(), message.Children[1].Values()
	defer tokens.Release()
	defer bytes.Release()
	l, err := readFooter(bytes.Data.Bytes, mem.View[int64](tokens.Data))
	for i := 0; i < len(l.Entries) && err == nil; i++ {
		e := l.Entries[i]
		c := &core.Chunk{Depth: e.Depth, Lead: e.Lead, Fault: e.Fault}
		if chunks = append(chunks, PositionedChunk{c, e.After}); e.Fault != nil {
			continue
		}
		if c.Data, err = d.read(a, bytes.Data, l.Types, e.Data); err == nil {
			c.Tags, err = d.read(a, bytes.Data, l.Types, e.Tags)
		}
	}
	if err != nil {
		for _, chunk := range chunks {
			chunk.Release()
		}
		return nil, Status{}, errMalformed
	}
	return chunks, l.Status, nil
}

func readFooter(bytes []byte, tokens []int64) (l footer, err error) {
	end := len(bytes) - 8
	if end < 0 || binary.LittleEndian.Uint64(bytes[end:]) > uint64(end) {
		return l, errMalformed
	}
	err = json.Unmarshal(bytes[end-int(binary.LittleEndian.Uint64(bytes[end:])):end], &l)
	l.eachToken(func(token *int64) {
		switch {
		case *token == 0:
		case len(tokens) == 0:
			err = errMalformed
		default:
			*token, tokens = tokens[0], tokens[1:]
		}
	})
	return l, err
}

func (d *Decoder) read(a *mem.Account, bytes mem.Buffer, types []string, b block) (column.Column, error) {
	if uint(b[0]) >= uint(len(types)) || b[1] < 0 || b[1] > b[2] || b[2] > len(bytes.Bytes) {
		return column.Column{}, errMalformed
	}
	record := d.records[types[b[0]]]
	if record == nil {
		t, err := column.ParseType([]byte(types[b[0]]))
		if err != nil {
			return column.Column{}, err
		} else if d.records == nil {
			d.records = map[string]*column.Type{}
		}
		record = recordOf(t)
		d.records[types[b[0]]] = record
	}
	batch := bytes.Slice(b[1], b[2])
	defer batch.Release()
	rows, err := ipc.ReadBatch(a, batch, record)
	if err != nil {
		return column.Column{}, err
	}
	return rows.Children[0], nil
}
