package ragged

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Write returns packed rows, each of its pieces. Their entries are in the order of Packing.fields.
func (p *Packer) Write(a *mem.Account, rows int, piecesOf func(row int) []Piece) column.Column {
	out := column.Column{Type: p.Type, Len: rows}
	for _, f := range p.Type.Fields {
		if f.Type.Kind == column.List {
			out.Children = append(out.Children, p.boundaries(a, f.Type, rows, piecesOf))
		} else {
			out.Children = append(out.Children, column.Make(a, f.Type, rows))
		}
	}
	part := func(field, row int) mem.Buffer {
		c := &out.Children[field]
		return mem.Buffer{Bytes: c.Flat().Data.Bytes[row*c.Type.RowWidth():][:c.Type.RowWidth()]}
	}
	field, hf := 0, p.packing.Style == HuggingFace
	if hf {
		for row := range rows {
			p.writeModelInputs(mem.View[int64](part(0, row)), mem.View[int64](part(1, row)), mem.View[int64](part(2, row)), piecesOf(row))
		}
		field += 3
	}
	for _, place := range p.copied {
		p.copyColumn(out.Children[field].Flat().Data, place, rows, piecesOf)
		field++
	}
	if p.packing.Segments && !hf {
		for row := range rows {
			writeSegments(mem.View[int32](part(field, row)), mem.View[int32](part(field+1, row)), piecesOf(row))
		}
		field += 2
	}
	if p.packing.Labels && !hf {
		for row := range rows {
			p.writeLabels(mem.View[int64](part(field, row)), part(0, row), piecesOf(row))
		}
	}
	return out
}

func (p *Packer) copyColumn(dst mem.Buffer, place, rows int, piecesOf func(row int) []Piece) {
	var joined mem.Joiner
	joined.Into(dst)
	c := &p.columns[place]
	eos, width := mem.Borrow(c.eos), c.width()
	for row := range rows {
		pieces, room := piecesOf(row), p.packing.Length
		for i := range pieces {
			items := pieces[i].part(place)
			joined.Add(items, 0, len(items.Bytes))
			joined.Add(&eos, 0, pieces[i].Len*width-len(items.Bytes))
			room -= pieces[i].Len
		}
		fill(joined.Skip(room*width), c.pad)
	}
	joined.Finish()
}

// boundaries returns a list for each row: 0, and then where each segment ends. Any padding is one more segment,
// since a kernel leaves the output of a token outside them all unwritten.
func (p *Packer) boundaries(a *mem.Account, t *column.Type, rows int, piecesOf func(row int) []Piece) column.Column {
	var ends []int32
	buffer, offsets := mem.Make[int64](a, rows+1)
	offsets[0] = 0
	for row := range rows {
		end, pieces := 0, piecesOf(row)
		ends = append(ends, 0)
		for i := range pieces {
			end += pieces[i].Len
			ends = append(ends, int32(end))
		}
		if end < p.packing.Length {
			ends = append(ends, int32(p.packing.Length))
		}
		offsets[row+1] = int64(len(ends))
	}
	return column.Column{Type: t, Len: rows, Offsets: buffer, Children: []column.Column{column.FromValues(a, column.Int32, ends)}}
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
	tokens := &p.columns[0]
	wideners[tokens.item.Kind](labels, mem.Buffer{Bytes: row.Bytes[tokens.width():]})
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
