package tfrecord

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A builder fills one feature's column. Floats are copied as they are on the wire, which is
// little-endian, as Arrow's memory is on every supported processor.
type builder struct {
	feature []byte     // The current record's tf.train.Feature; empty if it has none.
	stored  bool       // The current row's number is in data already.
	scalar  listKind   // Set if a row is one number.
	data    mem.Buffer // Allocated ahead; used says how much is filled.
	used    int

	*field
	account *mem.Account
	values  int
	ends    []int64    // For bytes: 0, then where each value ends in data.
	offsets mem.Buffer // For a list: 0, then the number of values up to each row's end.
}

func (b *builder) init(f *field, a *mem.Account, rows int) {
	*b = builder{field: f, account: a, data: a.Alloc(rows * max(1, f.count) * max(4, f.elem.Kind.Width()))}
	switch {
	case f.list == bytesList:
		b.ends = append(make([]int64, 0, 1+rows*max(1, f.count)), 0)
	case f.count == 1:
		b.scalar = f.list
	}
	if f.count < 0 {
		b.offsets = a.Alloc(8 * (rows + 1))
		mem.View[int64](b.offsets)[0] = 0
	}
}

// rewind forgets any values from the start of a row on.
func (b *builder) rewind(row int) {
	if b.values = row * b.count; b.count < 0 {
		b.values = int(mem.View[int64](b.offsets)[row])
	}
	if b.used = b.values * b.elem.Kind.Width(); b.list == bytesList {
		b.ends = b.ends[:b.values+1]
		b.used = int(b.ends[b.values])
	}
}

// room returns the unused part of data, which it makes at least size bytes.
func (b *builder) room(size int) []byte {
	if b.used+size > len(b.data.Bytes) {
		b.data = b.data.Resize(b.account, b.used+size)
	}
	return b.data.Bytes[b.used:]
}

// push adds one value as the column stores it.
func (b *builder) push(value []byte) {
	b.used += copy(b.room(len(value)), value)
	if b.values++; b.list == bytesList {
		b.ends = append(b.ends, int64(b.used))
	}
}

// addRow reads any Feature. By protobuf's rules, lists of one kind join and a new kind replaces them.
func (b *builder) addRow(row int) error {
	b.rewind(row)
	first, found := b.values, noList
	for feature := b.feature; len(feature) > 0; {
		number, typ, list, rest, ok := nextField(feature)
		if feature = rest; ok && number > protowire.Number(int64List) {
			continue
		}
		if !ok || typ != protowire.BytesType {
			return errMalformed
		}
		if found = listKind(number); found != b.list {
			b.rewind(row)
		} else if err := b.addList(list); err != nil {
			return err
		}
	}
	switch n := b.values - first; {
	case found != noList && found != b.list:
		return fmt.Errorf("feature %q holds %s values, not %s. Declare it as %s", b.name, found, b.elem, found)
	case b.count < 0:
		mem.View[int64](b.offsets)[row+1] = int64(b.values)
	case found == noList && b.fallback == nil:
		return fmt.Errorf("the record has no feature %q. Check the name, or give it a default_value", b.name)
	case found == noList:
		for i := range b.count {
			b.push(b.fallback[i%len(b.fallback)])
		}
	case n != b.count:
		return fmt.Errorf("feature %q has %d values, and its shape %s holds %d. Correct the shape, or use VarLenFeature",
			b.name, n, column.FormatShape(b.typ.Shape), b.count)
	}
	return nil
}

// addList treats an unpacked number as a packed run of one.
func (b *builder) addList(list []byte) error {
	for len(list) > 0 {
		number, typ, value, rest, ok := nextField(list)
		packed := typ == protowire.BytesType
		switch list = rest; {
		case !ok:
			return errMalformed
		case number != 1:
		case b.list == bytesList && packed:
			if b.elem.Kind == column.String && !utf8.Valid(value) {
				return fmt.Errorf("feature %q is not valid UTF-8. Declare it as bytes", b.name)
			}
			b.push(value)
		case b.list == floatList && (packed && len(value)%4 == 0 || typ == protowire.Fixed32Type):
			b.used += copy(b.room(len(value)), value)
			b.values += len(value) / 4
		case b.list == int64List && (packed || typ == protowire.VarintType) && b.addVarints(value):
		default:
			return errMalformed
		}
	}
	return nil
}

func (b *builder) addVarints(packed []byte) bool {
	count := 0
	for _, c := range packed {
		count += int(^c >> 7)
	}
	out := b.room(8 * count)
	for i := range count {
		value, n := uint64(packed[0]), 1
		if value >= 0x80 {
			if value, n = protowire.ConsumeVarint(packed); n < 0 {
				return false
			}
		}
		binary.LittleEndian.PutUint64(out[8*i:], value)
		packed = packed[n:]
	}
	b.used, b.values = b.used+8*count, b.values+count
	return len(packed) == 0
}

// blank gives a row empty or zero values, in place of any that it has.
func (b *builder) blank(row int) {
	b.rewind(row)
	if b.feature, b.stored = nil, false; b.count < 0 {
		mem.View[int64](b.offsets)[row+1] = int64(b.values)
	}
	zero := make([]byte, b.elem.Kind.Width())
	for range b.count {
		b.push(zero)
	}
}

func (b *builder) finish(rows int) column.Column {
	b.rewind(rows)
	b.data.Bytes = b.data.Bytes[:b.used]
	values := column.Column{Type: b.elem, Len: b.values, Data: b.data}
	if b.list == bytesList {
		values.Offsets = mem.Copy(b.account, b.ends)
	}
	if b.typ == b.elem {
		return values
	}
	return column.Column{Type: b.typ, Len: rows, Offsets: b.offsets, Children: []column.Column{values}}
}
