package npy

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"time"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

// column consumes the stored items of n rows, each an array of a shape, and returns their values.
func (d *dtype) column(r *indexed.Reader, stored mem.Buffer, n int, shape []int) (column.Column, error) {
	out, items := column.Column{Type: d.shaped(shape), Len: n}, n*column.Product(shape)
	if d.t != nil {
		values, err := d.leaves(r, stored, items)
		if out.Type.Kind != column.Tensor || err != nil {
			return values, err
		}
		out.Children = []column.Column{values}
		return out, nil
	}
	defer stored.Release()
	for _, f := range d.fields {
		size := f.size * column.Product(f.shape)
		own := r.Memory.Alloc(items * size)
		for i := 0; i < items && size > 0; i++ {
			copy(own.Bytes[i*size:][:size], stored.Bytes[i*d.size+f.at:])
		}
		child, err := f.column(r, own, n, slices.Concat(shape, f.shape))
		if out.Children = append(out.Children, child); err != nil {
			out.Release()
			return column.Column{}, fmt.Errorf("in %q, %w", f.name, err)
		}
	}
	return out, nil
}

// leaves consumes n stored items, which nobody else can see.
func (d *dtype) leaves(r *indexed.Reader, stored mem.Buffer, n int) (column.Column, error) {
	out := column.Column{Type: d.t, Len: n, Data: stored}
	if d.kind == 'c' {
		out.Type, out.Len = d.t.Elem, 2*n
	}
	if d.swapped && d.kind == 'U' {
		swap(stored, 4)
	} else if d.swapped {
		swap(stored, out.Type.Kind.Width())
	}
	var err error
	switch d.kind {
	case 'b':
		for i, b := range stored.Bytes {
			stored.Bytes[i] = min(b, 1)
		}
	case 'M', 'm':
		err = d.rescale(mem.View[int64](stored))
	case 'S', 'U', 'V':
		err = d.compact(r, &out)
	}
	if err != nil {
		out.Release()
		return column.Column{}, err
	}
	return out, nil
}

func swap(b mem.Buffer, width int) {
	switch width {
	case 2:
		swapEach(mem.View[uint16](b), bits.ReverseBytes16)
	case 4:
		swapEach(mem.View[uint32](b), bits.ReverseBytes32)
	case 8:
		swapEach(mem.View[uint64](b), bits.ReverseBytes64)
	}
}

func swapEach[T any](values []T, reversed func(T) T) {
	for i, v := range values {
		values[i] = reversed(v)
	}
}

// maxMonths keeps a date well within what package time can count.
const maxMonths = 12e9

func (d *dtype) rescale(times []int64) error {
	months := d.unit == "Y" || d.unit == "M"
	for i := 0; i < len(times) && (d.step > 1 || months); i++ {
		v := times[i] * d.step
		switch {
		case times[i] == column.NotATime:
		case v/d.step != times[i] || months && (v > maxMonths || v < -maxMonths):
			return fmt.Errorf("the time %d of dtype %s does not fit %s. Save it as int64", times[i], d.name, d.t)
		case months:
			times[i] = time.Date(1970, time.Month(1+v), 1, 0, 0, 0, 0, time.UTC).Unix() / 86_400
		default:
			times[i] = v
		}
	}
	return nil
}

// compact turns fixed-width text into Arrow's, in place. NumPy pads it with zeros, which it leaves out.
func (d *dtype) compact(r *indexed.Reader, c *column.Column) error {
	if err := r.Charge(c.Len, 8); err != nil {
		return err
	}
	var offsets []int64
	c.Offsets, offsets = mem.Make[int64](r.Memory, c.Len+1)
	offsets[0] = 0
	text := c.Data.Bytes[:0]
	for i := range c.Len {
		switch item := c.Data.Bytes[i*d.size:][:d.size]; d.kind {
		case 'V':
			text = text[:len(text)+d.size]
		case 'S':
			text = append(text, bytes.TrimRight(item, "\x00")...)
		default:
			used := (len(bytes.TrimRight(item, "\x00")) + 3) &^ 3
			for _, character := range mem.View[rune](mem.Borrow(item[:used])) {
				switch {
				case utf8.ValidRune(character):
					text = utf8.AppendRune(text, character)
				case 0xdc80 <= character && character <= 0xdcff: // Python's escape of a byte that is not UTF-8.
					text = append(text, byte(character))
				default:
					return formats.Damaged("a string holds %#x, which is not a character", uint32(character))
				}
			}
		}
		offsets[i+1] = int64(len(text))
	}
	c.Data.Bytes = text
	return nil
}
