package npy

import (
	"fmt"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

// A decoder reads a dict of a row from each of some arrays. A part's Data is a []values.
type decoder struct {
	t      *column.Type
	arrays []*array // Of any one of the files that have this decoder.
}

// values are the stored rows of one array.
type values struct {
	indexed.Region
	rows     int // All of the array's, by which a column of one in Fortran's order is long.
	checksum *checksum
}

func newDecoder(members []member) (_ *decoder, key string) {
	d, fields := &decoder{}, make([]column.Field, len(members))
	var text strings.Builder
	for i, m := range members {
		d.arrays, fields[i] = append(d.arrays, m.array), column.Field{Name: m.name, Type: m.rowType()}
		fmt.Fprintf(&text, "%q %q %v %t;", m.name, m.item.name, m.shape, m.fortran)
	}
	d.t = column.StructOf(fields, false)
	return d, text.String()
}

// Decode implements indexed.Decoder.
func (d *decoder) Decode(r *indexed.Reader, parts []any, runs []indexed.Run) (column.Column, error) {
	out := column.Column{Type: d.t, Len: indexed.Count(runs)}
	own := make([]values, len(parts))
	for i, a := range d.arrays {
		for k, part := range parts {
			own[k] = part.([]values)[i]
		}
		var child column.Column
		stored, err := a.gather(r, own, runs)
		if err == nil {
			child, err = a.item.column(r, stored, out.Len, a.shape)
		}
		if out.Children = append(out.Children, child); err != nil {
			out.Release()
			return column.Column{}, err
		}
	}
	return out, nil
}

// gather returns the stored items of the runs' rows, in C's order.
func (a *array) gather(r *indexed.Reader, parts []values, runs []indexed.Run) (mem.Buffer, error) {
	for _, part := range parts {
		if err := part.checksum.verify(r); err != nil {
			return mem.Buffer{}, err
		}
	}
	regions := make([]indexed.Region, len(parts))
	if !a.fortran || a.rowBytes() == 0 {
		for i, part := range parts {
			regions[i] = part.Region
		}
		return r.Gather(regions, runs, a.rowBytes())
	}
	rows, size := indexed.Count(runs), a.item.size
	if err := r.Charge(rows, a.rowBytes()); err != nil {
		return mem.Buffer{}, err
	}
	out := r.Memory.Alloc(rows * a.rowBytes())
	for place := range column.Product(a.shape) {
		for i, part := range parts {
			regions[i] = part.Skip(place * part.rows * size)
		}
		items, err := r.Gather(regions, runs, size)
		if err != nil {
			out.Release()
			return mem.Buffer{}, err
		}
		spread(out.Bytes[a.inCOrder(place)*size:], items.Bytes, size, a.rowBytes())
		r.Refund(len(items.Bytes))
		items.Release()
	}
	return out, nil
}

// inCOrder converts the place of an item in its row from Fortran's order.
func (a *array) inCOrder(place int) (converted int) {
	for _, size := range a.shape {
		converted, place = converted*size+place%size, place/size
	}
	return converted
}

// spread copies items of a size to one every stride bytes.
func spread(dst, src []byte, size, stride int) {
	for at := 0; len(src) > 0; at, src = at+stride, src[size:] {
		switch size {
		case 4:
			*(*[4]byte)(dst[at:]) = [4]byte(src)
		case 8:
			*(*[8]byte)(dst[at:]) = [8]byte(src)
		default:
			copy(dst[at:], src[:size])
		}
	}
}
