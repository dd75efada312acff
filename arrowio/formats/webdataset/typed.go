package webdataset

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/mem"
)

// decodeWritten gives a column of a shard that write_webdataset made the type that it was written with.
func (b *block) decodeWritten(slot int, t *column.Type) column.Column {
	if b.encodings[slot] == AsIs {
		values := b.decodeBytes(slot, t)
		values.Valid = b.validity(slot)
		return values
	}
	members := b.decodeBytes(slot, column.Scalar(column.Bytes))
	members.Valid = b.validity(slot)
	defer members.Release()
	if b.encodings[slot] == AsNumPy {
		return b.decodeEach(slot, &members, t, arrayOf)
	}
	members.Type = column.JSON()
	if values, err := column.Convert(b.shard.account, &members, t); err == nil {
		return values
	}
	return b.decodeEach(slot, &members, t, column.Convert)
}

// decodeEach decodes one member at a time, so that each can fail alone.
func (b *block) decodeEach(slot int, members *column.Column, t *column.Type,
	decode func(*mem.Account, *column.Column, *column.Type) (column.Column, error),
) column.Column {
	a, values, parts := b.shard.account, make([]column.Column, members.Len), make([]*column.Column, members.Len)
	defer column.ReleaseAll(values)
	for row := range values {
		var err error
		if parts[row] = &values[row]; !members.IsNull(row) {
			member := members.Slice(row, row+1)
			values[row], err = decode(a, &member, t)
			member.Release()
		}
		if err != nil {
			b.fail(row, fmt.Errorf("field %q is not the %s that the first shard declares: %w", b.extensions[slot], t, err))
		}
		if err != nil || members.IsNull(row) {
			values[row] = column.Nulls(a, t, 1)
		}
	}
	return column.Concat(a, parts)
}

// arrayOf reads one .npy file as a tensor or a time.
func arrayOf(a *mem.Account, member *column.Column, t *column.Type) (column.Column, error) {
	array, err := npy.OpenArray(member.BytesAt(0))
	if err != nil {
		return column.Column{}, err
	}
	item := t
	if t.Kind == column.Tensor {
		item = t.Elem
	}
	if array.Item.Kind != item.Kind || array.Item.Unit != item.Unit ||
		!slices.EqualFunc(array.Shape, t.Shape, func(got, want int) bool { return got == want || want == column.Unknown }) {
		return column.Column{}, errors.New("it holds " + column.TensorOf(array.Item, array.Shape...).String())
	}
	values, err := array.Values(a)
	if values.Type = item; err != nil || t == item {
		return values, err
	}
	dims := make([]int32, len(array.Shape))
	for axis, size := range array.Shape {
		dims[axis] = int32(size)
	}
	return column.Shaped(a, t, values, dims), nil
}

// writtenColumns lists the columns of such shards. A dict always has its key.
func writtenColumns(written *column.Type) (names []string) {
	if !written.Tuple && written.FieldIndex(KeyColumn) < 0 {
		names = append(names, KeyColumn)
	}
	for _, f := range written.Fields {
		names = append(names, f.Name)
	}
	return names
}

// addWritten is addColumn for one of those.
func (d *dataset) addWritten(f column.Field) (*column.Type, error) {
	m, err := MemberOf(f)
	if err != nil {
		return nil, err
	} else if _, twice := d.slots[m.Extension]; twice {
		return nil, fmt.Errorf("columns= has %q twice. Name each column once", f.Name)
	} else if size := f.Type.MinRowBytes(); size > int(d.limit) {
		return nil, d.limit.Exceeded(fmt.Sprintf("each value of %q", f.Name), uint64(size))
	}
	d.slots[m.Extension], d.tensorBytes = slot{index: len(d.extensions)}, d.tensorBytes+f.Type.MinRowBytes()
	d.extensions, d.encodings = append(d.extensions, m.Extension), append(d.encodings, m.Encoding)
	return f.Type, nil
}
