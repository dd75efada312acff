package ragged

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
)

// Packing describes packed rows, in the words of a plan.
type Packing struct {
	Column   ColumnRef `json:"column"`
	Length   int       `json:"length" plan:"required"`
	EOS      *int64    `json:"eos"` // Follows each document, even an empty one.
	Pad      int64     `json:"pad"`
	Segments bool      `json:"segments"`
	Labels   bool      `json:"labels"`
	Style    string    `json:"style"` // Plain or HuggingFace.
}

// The styles of a row.
const (
	Plain       = "plain" // The tokens, and whatever Segments and Labels add.
	HuggingFace = "hf"    // The arguments of a causal model of transformers.
)

// noLabel marks a place that adds nothing to the loss. PyTorch's losses ignore this value.
const noLabel = -100

// Check reports the mistakes that can be found without the input's type.
func (p *Packing) Check() error {
	switch {
	case p.Length < 1 || p.Length > math.MaxInt32:
		return fmt.Errorf("length is %d; it must be from 1 to 2^31 - 1", p.Length)
	case p.Style == HuggingFace && !p.Segments:
		return errors.New(`style "hf" needs segments, since position_ids are what keeps its documents apart. ` +
			`To let them run together, leave the style out`)
	case p.Style == HuggingFace:
		return nil
	case p.Style != Plain:
		return fmt.Errorf(`style is %q; it must be "plain" or "hf"`, p.Style)
	}
	for _, added := range p.fields(column.Scalar(column.Int32))[1:] {
		if added.Name == p.Column.Name() {
			return fmt.Errorf("column %s has the name of an entry that pack adds. Rename it with map() first", p.Column)
		}
	}
	return nil
}

func (p *Packing) fields(token *column.Type) []column.Field {
	of := func(k column.Kind) *column.Type { return column.TensorOf(column.Scalar(k), p.Length) }
	if p.Style == HuggingFace {
		wide := of(column.Int64)
		return []column.Field{{Name: "input_ids", Type: wide}, {Name: "position_ids", Type: wide}, {Name: "labels", Type: wide}}
	}
	fields := []column.Field{{Name: cmp.Or(p.Column.Name(), "tokens"), Type: of(token.Kind)}}
	if p.Segments {
		fields = append(fields, column.Field{Name: "segment_ids", Type: of(column.Int32)},
			column.Field{Name: "positions", Type: of(column.Int32)})
	}
	if p.Labels {
		fields = append(fields, column.Field{Name: "labels", Type: of(column.Int64)})
	}
	return fields
}

// A Packer cuts the documents in elements of one type into pieces, and writes rows of them.
// It is immutable.
type Packer struct {
	Type  *column.Type // Of a packed row.
	Token *column.Type // Of the documents' items.

	packing   *Packing
	documents *expr.Program
	eos, pad  []byte
}

// For returns the packer for elements of type t.
func (p *Packing) For(t *column.Type) (_ *Packer, err error) {
	packer := &Packer{packing: p}
	if packer.documents, err = p.Column.find(t); err != nil {
		return nil, err
	}
	document := packer.documents.Type()
	if document.Elem == nil || len(document.Shape) > 1 || !document.Elem.Kind.Integer() {
		return nil, fmt.Errorf("%s is %s; it must be a list or 1-D tensor of integers%s", p.Column.subject(), document, cureFor(document))
	}
	packer.Token, packer.Type = column.Scalar(document.Elem.Kind), column.StructOf(p.fields(document.Elem), false)
	if packer.pad, err = constant(fmt.Append(nil, p.Pad), document.Elem); err != nil {
		return nil, fmt.Errorf("pad: %w, the type of the tokens. Cast them to a wider one first", err)
	}
	if p.EOS != nil {
		if packer.eos, err = constant(fmt.Append(nil, *p.EOS), document.Elem); err != nil {
			return nil, fmt.Errorf("eos: %w, the type of the tokens. Cast them to a wider one first", err)
		}
	}
	return packer, nil
}

func cureFor(document *column.Type) string {
	switch {
	case document.Kind == column.String || document.Kind == column.Bytes:
		return ". Tokenize it first, with map()"
	case document.Elem != nil && (len(document.Shape) > 1 || document.Elem.Elem != nil):
		return ". If these are batches of documents, unbatch() them first"
	}
	return ""
}

// RowBytes returns the size of a packed row.
func (p *Packer) RowBytes() (size int) {
	for _, f := range p.Type.Fields {
		size += f.Type.RowWidth()
	}
	return size
}

// Documents returns the chosen column of rows, or a column.RowError for one with a null.
func (p *Packer) Documents(a *mem.Account, rows *column.Column) (column.Column, error) {
	documents, err := p.documents.Run(a, rows, nil, nil)
	if err != nil {
		return documents, err
	}
	row, reason := firstNull(&documents), "is null"
	if row < 0 && documents.Children[0].Valid.Present() {
		tokens := documents.Values()
		if item := firstNull(&tokens); item >= 0 {
			row, reason = documents.RowOfItem(item), "holds a null token"
		}
		tokens.Release()
	}
	if row >= 0 {
		documents.Release()
		return column.Column{}, &column.RowError{Row: row, Field: p.packing.Column.field(), Reason: reason + nullCure}
	}
	return documents, nil
}

// Count returns how many tokens one of the documents has, with its eos.
func (p *Packer) Count(documents *core.Chunk, row int) int {
	if documents.Views != nil {
		return len(documents.Views.Lists[row])/len(p.pad) + min(len(p.eos), 1)
	}
	from, to := documents.Data.Span(row, row+1)
	return to - from + min(len(p.eos), 1)
}

// Reach measures the piece of at most room tokens that follows the used ones of a document. It
// returns its length, how many documents end with it, and how much of the next one is then used.
// Where nothing in a row shows where documents meet, one piece runs on through all that fit.
func (p *Packer) Reach(documents *core.Chunk, row, used, room int) (n, ended, nextUsed int) {
	seamless := p.eos == nil && !p.packing.Segments && !p.packing.Labels && documents.Views == nil
	for {
		left := p.Count(documents, row+ended) - used
		if left > room-n {
			return room, ended, used + room - n
		}
		// A piece never begins in an empty document, since a row takes its key from its first one.
		if n, ended, used = n+left, ended+1, 0; !seamless || n == 0 || n == room || row+ended == documents.Len() {
			return n, ended, 0
		}
	}
}

// A Piece is a run of tokens within one row. Where the row has segments, it is one of them.
type Piece struct {
	Len    int
	tokens mem.Buffer // One short of Len if the eos follows.
}

// Cut returns n tokens from a document's first on. The piece must be released.
func (p *Packer) Cut(documents *core.Chunk, row, first, n int) Piece {
	width := len(p.pad)
	if views := documents.Views; views != nil {
		tokens := views.Lists[row][first*width:]
		return Piece{n, views.Lease.Over(tokens[:min(n*width, len(tokens))])}
	}
	from, to := documents.Data.Span(row, row+1)
	end := from + first + n
	if p.eos != nil {
		end = min(end, to)
	}
	return Piece{n, documents.Data.Children[0].Data.Slice((from+first)*width, end*width)}
}

// Release frees pieces.
func Release(pieces []Piece) {
	for i := range pieces {
		pieces[i].tokens.Release()
	}
}

// Write returns packed rows, each of its pieces.
func (p *Packer) Write(a *mem.Account, rows int, piecesOf func(row int) []Piece) column.Column {
	out := column.Column{Type: p.Type, Len: rows}
	for _, f := range p.Type.Fields {
		out.Children = append(out.Children, column.Make(a, f.Type, rows))
	}
	part := func(field, row int) mem.Buffer {
		c := &out.Children[field]
		return mem.Buffer{Bytes: c.Flat().Data.Bytes[row*c.Type.RowWidth():][:c.Type.RowWidth()]}
	}
	if p.packing.Style == HuggingFace {
		for row := range rows {
			p.writeModelInputs(mem.View[int64](part(0, row)), mem.View[int64](part(1, row)), mem.View[int64](part(2, row)), piecesOf(row))
		}
		return out
	}
	p.writeTokens(out.Children[0].Flat().Data, rows, piecesOf)
	for row := range rows {
		tokens, pieces := part(0, row), piecesOf(row)
		if p.packing.Segments {
			writeSegments(mem.View[int32](part(1, row)), mem.View[int32](part(2, row)), pieces)
		}
		if p.packing.Labels {
			p.writeLabels(mem.View[int64](part(len(out.Children)-1, row)), tokens, pieces)
		}
	}
	return out
}

func (p *Packer) writeTokens(dst mem.Buffer, rows int, piecesOf func(row int) []Piece) {
	var joined mem.Joiner
	joined.Into(dst)
	eos, width := mem.Borrow(p.eos), len(p.pad)
	for row := range rows {
		pieces, room := piecesOf(row), p.packing.Length
		for i := range pieces {
			piece := &pieces[i]
			joined.Add(&piece.tokens, 0, len(piece.tokens.Bytes))
			joined.Add(&eos, 0, piece.Len*width-len(piece.tokens.Bytes))
			room -= piece.Len
		}
		fill(joined.Skip(room*width), p.pad)
	}
	joined.Finish()
}

// ramp lets most positions be copied, which is several times faster than counting them out.
var ramp = func() (counts [1 << 13]int32) {
	for i := range counts {
		counts[i] = int32(i)
	}
	return counts
}()

func writeSegments(ids, positions []int32, pieces []Piece) {
	for segment := range pieces {
		n := pieces[segment].Len
		fill(ids[:n], []int32{int32(segment + 1)})
		for i := copy(positions[:n], ramp[:]); i < n; i++ {
			positions[i] = int32(i)
		}
		ids, positions = ids[n:], positions[n:]
	}
	clear(ids)
	clear(positions)
}

// writeLabels gives each token of a row the next one in its segment.
func (p *Packer) writeLabels(labels []int64, row mem.Buffer, pieces []Piece) {
	wideners[p.Token.Kind](labels, mem.Buffer{Bytes: row.Bytes[len(p.pad):]})
	for i := range pieces {
		labels[pieces[i].Len-1] = noLabel
		labels = labels[pieces[i].Len:]
	}
	fill(labels, []int64{noLabel})
}

var wideners = [...]func([]int64, mem.Buffer) int{
	column.Int8: widenTokens[int8], column.Int16: widenTokens[int16],
	column.Int32: widenTokens[int32], column.Int64: widenTokens[int64],
	column.Uint8: widenTokens[uint8], column.Uint16: widenTokens[uint16],
	column.Uint32: widenTokens[uint32], column.Uint64: widenTokens[int64],
}

// widenTokens copies tokens to the start of dst, and returns how many there are.
func widenTokens[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst []int64, tokens mem.Buffer) int {
	src := mem.View[T](tokens)
	dst = dst[:len(src)]
	for i, token := range src {
		dst[i] = int64(token)
	}
	return len(src)
}
