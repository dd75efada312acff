// Package remote carries chunks between two processes that run the same build.
//
// A parcel is one row of Type, which a host can pass on without looking inside:
//
//	tokens   the host's token for each failure of its functions, which it swaps for the receiver's
//	bytes    | Arrow IPC messages | the label, in JSON | the label's length, 8 bytes |
//
// Each chunk is two record batches: its data and its tags. Nothing is stored in this form.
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

// Type is that of a parcel.
var Type = column.StructOf([]column.Field{
	{Name: "0", Type: column.ListOf(column.Scalar(column.Int64))},
	{Name: "1", Type: column.ListOf(column.Scalar(column.Uint8))},
}, true)

// A Piece is a chunk, whose Mark does not travel, and the position after its last element.
type Piece struct {
	*core.Chunk
	After *core.Position
}

// News is what a run has to tell besides its elements.
type News struct {
	Places  [][]byte      `json:",omitempty"` // The ID of each that has been added. A path need not be UTF-8.
	Tallies []core.Tally  `json:",omitempty"`
	Notices []core.Notice `json:",omitempty"`
	Suspect string        `json:",omitempty"` // See core.Suspects.
	Ended   bool          `json:",omitempty"` // No parcel follows.
	Failure *core.Error   `json:",omitempty"` // Why, unless the elements ran out.

	Reads []diskcache.Read `json:",omitempty"` // What the functions have read, if a cache follows.
}

type label struct {
	News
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

// A block is the number of a type in the label, and where a record batch of it begins and ends.
type block [3]int

// eachToken gives f every token in the label.
func (l *label) eachToken(f func(token *int64)) {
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

type packer struct {
	label
	memory  *mem.Account
	out     mem.Buffer
	records []*column.Type
	writers []*ipc.Writer
}

func (p *packer) Write(bytes []byte) (int, error) {
	at := len(p.out.Bytes)
	p.out = p.out.Resize(p.memory, at+len(bytes))
	return copy(p.out.Bytes[at:], bytes), nil
}

func (p *packer) add(c *column.Column) block {
	i := slices.IndexFunc(p.records, func(record *column.Type) bool { return record.Fields[0].Type == c.Type })
	if i < 0 {
		i, p.records, p.Types = len(p.records), append(p.records, recordOf(c.Type)), append(p.Types, c.Type.Notation())
		p.writers = append(p.writers, ipc.NewWriter(p, p.records[i], false))
	}
	start := len(p.out.Bytes)
	p.writers[i].Write(&column.Column{Type: p.records[i], Len: c.Len, Children: []column.Column{*c}})
	return block{i, start, len(p.out.Bytes)}
}

// Pack borrows pieces, and returns their parcel.
func Pack(a *mem.Account, pieces []Piece, news News) column.Column {
	size := 0
	for _, piece := range pieces {
		size += piece.Size()
	}
	p := packer{label: label{News: news}, memory: a, out: a.Alloc(size+size/16+16<<10).Resize(a, 0)}
	for _, piece := range pieces {
		e := entry{Depth: piece.Depth, Lead: piece.Lead, Fault: piece.Fault, After: piece.After}
		if e.Fault == nil {
			e.Data, e.Tags = p.add(&piece.Data), p.add(&piece.Tags)
		}
		p.Entries = append(p.Entries, e)
	}
	var tokens []int64
	p.eachToken(func(token *int64) {
		if *token != 0 {
			tokens = append(tokens, *token)
		}
	})
	text, _ := json.Marshal(&p.label) // It holds only numbers and strings.
	_, _ = p.Write(binary.LittleEndian.AppendUint64(text, uint64(len(text))))

	list := func(items column.Column) column.Column {
		bounds := mem.Copy(a, []int64{0, int64(items.Len)})
		return column.Column{Type: column.ListOf(items.Type), Len: 1, Offsets: bounds, Children: []column.Column{items}}
	}
	bytes := column.Column{Type: column.Scalar(column.Uint8), Len: len(p.out.Bytes), Data: p.out}
	return column.Column{Type: Type, Len: 1, Children: []column.Column{list(column.FromValues(a, column.Int64, tokens)), list(bytes)}}
}

// An Opener unpacks parcels. The zero value is ready.
type Opener struct{ records map[string]*column.Type }

var errMalformed = errors.New("this is not a parcel of this release of Headrace")

// Unpack borrows a parcel, and returns pieces that are slices of it.
func (o *Opener) Unpack(a *mem.Account, parcel *column.Column) (pieces []Piece, _ News, _ error) {
	if parcel.Type != Type || parcel.Len != 1 {
		return nil, News{}, errMalformed
	}
	tokens, bytes := parcel.Children[0].Values(), parcel.Children[1].Values()
	defer tokens.Release()
	defer bytes.Release()
	l, err := readLabel(bytes.Data.Bytes, mem.View[int64](tokens.Data))
	for i := 0; i < len(l.Entries) && err == nil; i++ {
		e := l.Entries[i]
		c := &core.Chunk{Depth: e.Depth, Lead: e.Lead, Fault: e.Fault}
		if pieces = append(pieces, Piece{c, e.After}); e.Fault != nil {
			continue
		}
		if c.Data, err = o.read(a, bytes.Data, l.Types, e.Data); err == nil {
			c.Tags, err = o.read(a, bytes.Data, l.Types, e.Tags)
		}
	}
	if err != nil {
		for _, piece := range pieces {
			piece.Release()
		}
		return nil, News{}, errMalformed
	}
	return pieces, l.News, nil
}

func readLabel(bytes []byte, tokens []int64) (l label, err error) {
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

func (o *Opener) read(a *mem.Account, bytes mem.Buffer, types []string, b block) (column.Column, error) {
	if uint(b[0]) >= uint(len(types)) || b[1] < 0 || b[1] > b[2] || b[2] > len(bytes.Bytes) {
		return column.Column{}, errMalformed
	}
	record := o.records[types[b[0]]]
	if record == nil {
		t, err := column.ParseType([]byte(types[b[0]]))
		if err != nil {
			return column.Column{}, err
		} else if o.records == nil {
			o.records = map[string]*column.Type{}
		}
		record = recordOf(t)
		o.records[types[b[0]]] = record
	}
	message := bytes.Slice(b[1], b[2])
	defer message.Release()
	rows, err := ipc.ReadBatch(a, message, record)
	if err != nil {
		return column.Column{}, err
	}
	return rows.Children[0], nil
}
