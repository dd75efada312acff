package fromarrow

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

// spread has a byte for each bit of its index.
var spread = func() (table [256][8]byte) {
	for b := range table {
		for bit := range 8 {
			table[b][bit] = byte(b >> bit & 1)
		}
	}
	return table
}()

// bits returns a byte for each row of a bitmap. Buffer 0 is all ones in an array without nulls.
func (s *selection) bits(buffer int) (mem.Buffer, error) {
	regions, runs := make([]indexed.Region, len(s.arrays)), make([]indexed.Run, 0, len(s.runs))
	for i, a := range s.arrays {
		regions[i] = a.Buffers[buffer]
	}
	for _, run := range s.runs {
		if a := s.arrays[run.Source]; buffer > 0 || a.HasNulls {
			runs = append(runs, indexed.Run{Source: run.Source, From: (a.Offset + run.From) / 8, To: (a.Offset + run.To + 7) / 8})
		}
	}
	if err := s.Charge(s.n, 1); err != nil {
		return mem.Buffer{}, err
	}
	packed, err := s.Gather(regions, runs, 1)
	if err != nil {
		return mem.Buffer{}, err
	}
	defer packed.Release()
	out := s.Memory.Alloc(s.n)
	src, dst := packed.Bytes, out.Bytes
	for _, run := range s.runs {
		a, part := s.arrays[run.Source], dst[:run.Len()]
		if dst = dst[len(part):]; buffer == 0 && !a.HasNulls {
			for i := range part {
				part[i] = 1
			}
			continue
		}
		part = part[copy(part, spread[src[0]][(a.Offset+run.From)%8:]):]
		for src = src[1:]; len(part) >= 8; src, part = src[1:], part[8:] {
			*(*[8]byte)(part) = spread[src[0]]
		}
		if len(part) > 0 {
			copy(part, spread[src[0]][:])
			src = src[1:]
		}
	}
	return out, nil
}

func (l *Layout) fillFixed(s *selection, out *column.Column) (err error) {
	if out.Data, err = s.gather(1, l.width, s.runs); err != nil {
		return err
	}
	t, stored := l.stored, out.Data
	switch {
	case t.Kind == column.Bytes:
		return evenOffsets(s, l.width, out)
	case t.Kind.Width() == l.width:
		return nil
	}
	if err := s.Charge(s.n, max(t.Kind.Width(), l.width)); err != nil {
		return err
	}
	defer stored.Release()
	if out.Data = (mem.Buffer{}); t.Kind != column.Struct {
		out.Data = resized(s.Memory, stored.Bytes, l.width, l.width, t.Kind.Width())
	}
	at := 0
	for _, part := range t.Fields {
		width := part.Type.Kind.Width()
		data := resized(s.Memory, stored.Bytes[min(at, len(stored.Bytes)):], l.width, width, width)
		out.Children, at = append(out.Children, column.Column{Type: part.Type, Len: s.n, Data: data}), at+width
	}
	return nil
}

// resized copies signed little-endian integers, one every stride bytes, to another width.
func resized(a *mem.Account, src []byte, stride, from, to int) mem.Buffer {
	n := (len(src) + stride - 1) / stride
	out := a.Alloc(n * to)
	if stride == 4 && to == 8 {
		wide := mem.View[int64](out)
		for i, v := range mem.View[int32](mem.Borrow(src)) {
			wide[i] = int64(v)
		}
		return out
	}
	for i := range n {
		value, dst := src[i*stride:][:from], out.Bytes[i*to:][:to]
		for k := copy(dst, value); k < to; k++ {
			dst[k] = byte(int8(value[from-1]) >> 7)
		}
	}
	return out
}

func evenOffsets(s *selection, step int, out *column.Column) error {
	offsets, err := s.makeOffsets(out)
	for i := range offsets {
		offsets[i] = int64(i * step)
	}
	return err
}

// makeOffsets allocates out's offsets, and sets the first.
func (s *selection) makeOffsets(out *column.Column) (offsets []int64, err error) {
	if err = s.Charge(s.n+1, 8); err == nil {
		out.Offsets, offsets = mem.Make[int64](s.Memory, s.n+1)
		offsets[0] = 0
	}
	return offsets, err
}

// integers reads runs of a buffer of integers. The caller releases the buffer that holds the values.
func (s *selection) integers(buffer, width int, unsigned bool, runs []indexed.Run) (mem.Buffer, []int64, error) {
	stored, err := s.gather(buffer, width, runs)
	if err != nil || width == 8 {
		return stored, mem.View[int64](stored), err
	}
	defer stored.Release()
	if err := s.Charge(len(stored.Bytes)/width, 8); err != nil {
		return mem.Buffer{}, nil, err
	}
	out, values := mem.Make[int64](s.Memory, len(stored.Bytes)/width)
	switch {
	case width == 1 && unsigned:
		widen[uint8](values, stored)
	case width == 1:
		widen[int8](values, stored)
	case width == 2 && unsigned:
		widen[uint16](values, stored)
	case width == 2:
		widen[int16](values, stored)
	case unsigned:
		widen[uint32](values, stored)
	default:
		widen[int32](values, stored)
	}
	return out, values, nil
}

func widen[T int8 | uint8 | int16 | uint16 | int32 | uint32](dst []int64, src mem.Buffer) {
	for i, v := range mem.View[T](src) {
		dst[i] = int64(v)
	}
}
