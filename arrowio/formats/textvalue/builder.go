package textvalue

import (
	"fmt"
	"math"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Spec says how the text of a column's values is read.
type Spec struct {
	Type     *column.Type
	Declared bool // The user chose the type, so 007 may become 7 and a long integer may be rounded.
	Grouped  bool // Thousands may be set apart.
	Point    byte
}

// CheckScalar returns an error unless text can be read as a value of type t.
func CheckScalar(t *column.Type) error {
	switch {
	case t.Kind == column.Float16 || t.Kind == column.BFloat16:
		return fmt.Errorf(`%s cannot be read from text. Use "float32", and cast it`, t)
	case t.Kind == column.Timedelta || t.Kind > column.Bytes:
		return fmt.Errorf(`%s cannot be read from text. Use a number, "bool", "string", "bytes", a decimal or a datetime64`, t)
	}
	return nil
}

// A Builder collects the values of one column. Its slices are scratch space that outlives a piece,
// so they stay in cache and stop growing, and each column is then allocated at its exact size.
type Builder struct {
	// Words has an entry for each row: the bits of a value of up to 8 bytes, or else where the row
	// ends in Bytes or among the items of a list.
	Words []uint64
	Bytes []byte
	Spec
	Kind column.Kind

	least int64 // With span, the range of an integer kind within int64.
	span  uint64
	tick  int64
	nulls []int
	room  mem.Buffer // Where Words began, after Reserve.
}

// NewBuilder returns an empty builder.
func NewBuilder(spec Spec) Builder {
	b := Builder{Spec: spec, Kind: spec.Type.Kind, tick: column.TickLength(spec.Type.Unit)}
	if b.Kind.Integer() {
		b.span = math.MaxUint64 >> (64 - 8*b.Kind.Width())
		if b.Kind.Signed() {
			b.least = -int64(b.span>>1) - 1
		} else {
			b.span = min(b.span, math.MaxInt64)
		}
	}
	return b
}

// Reserve makes an empty builder keep the words of about so many rows in pooled memory, until Finish.
// They then need no copy to become a column, and Go's heap does not grow by twice their size.
func (b *Builder) Reserve(a *mem.Account, rows int) {
	b.room, b.Words = mem.Make[uint64](a, rows)
	b.Words = b.Words[:0]
}

// Holds reports whether an integer kind has room for a value.
func (b *Builder) Holds(value int64) bool { return uint64(value-b.least) <= b.span }

// Add appends a row.
func (b *Builder) Add(word uint64) { b.Words = append(b.Words, word) }

// AddText appends a row of a string or bytes column.
func (b *Builder) AddText(text []byte) {
	b.Bytes = append(b.Bytes, text...)
	b.Add(uint64(len(b.Bytes)))
}

// End returns where the last row ends, in a column whose Words are ends.
func (b *Builder) End() int {
	if len(b.Words) == 0 {
		return 0
	}
	return int(b.Words[len(b.Words)-1])
}

// AddNull appends a null row.
func (b *Builder) AddNull() {
	b.nulls = append(b.nulls, len(b.Words))
	switch {
	case b.Kind.IsDecimal():
		b.AddText(make([]byte, b.Kind.Width()))
	case b.Kind >= column.String:
		b.Add(uint64(b.End()))
	default:
		b.Add(0)
	}
}

// Truncate keeps the first rows, and drops any bytes after theirs.
func (b *Builder) Truncate(rows int) {
	b.Words = b.Words[:min(rows, len(b.Words))]
	for len(b.nulls) > 0 && b.nulls[len(b.nulls)-1] >= rows {
		b.nulls = b.nulls[:len(b.nulls)-1]
	}
	if len(b.Bytes) > 0 {
		b.Bytes = b.Bytes[:b.End()]
	}
}

// Parse appends the number, boolean or time that text spells, and reports whether the type holds it.
func (b *Builder) Parse(text []byte) (ok bool) {
	var word uint64
	switch b.Kind {
	case column.Bool:
		if word, ok = ReadBool(text); b.Declared && (string(text) == "0" || string(text) == "1") {
			word, ok = uint64(text[0]-'0'), true
		}
	case column.Datetime:
		word, ok = b.parseTime(text)
	default:
		word, ok = b.parseNumber(text)
	}
	if ok {
		b.Add(word)
	}
	return ok
}

func (b *Builder) parseTime(text []byte) (uint64, bool) {
	t, ok := ReadTime(text)
	if !ok || t.Zoned != (b.Type.Zone != "") && (!b.Declared || !t.Zoned) {
		return 0, false
	}
	ticks, ok := t.Ticks(b.tick)
	return uint64(ticks), ok
}

// quickNumber tries the quick parsers on a number that was in quotes or among spaces.
func (b *Builder) quickNumber(text []byte) (word uint64, ok bool) {
	var padded [40]byte
	if len(text) == 0 || len(text) > len(padded)-10 || b.Kind.IsDecimal() {
		return 0, false
	}
	copy(padded[:], text)
	if !b.Kind.Float() {
		value, end := Integer(padded[:], 0)
		return uint64(value), end == len(text) && b.Holds(value)
	}
	word, end := Float(padded[:], 0, b.Point)
	if ok = true; b.Kind == column.Float32 {
		word, ok = Narrow(word)
	}
	return word, ok && end == len(text)
}

func (b *Builder) parseNumber(text []byte) (uint64, bool) {
	if word, ok := b.quickNumber(text); ok {
		return word, true
	}
	n, ok := ReadNumber(text, b.Point)
	switch {
	case !ok || n.Grouped && !b.Grouped || !b.Declared && n.Padded:
		return 0, false
	case b.Kind.IsDecimal():
		b.Bytes, ok = n.appendDecimal(b.Bytes, b.Type)
		return uint64(len(b.Bytes)), ok
	case b.Kind.Float():
		word, ok := n.float(b.Kind)
		return word, ok && (b.Declared || !n.Rounded())
	case !b.Declared && !b.Grouped && strings.HasSuffix(n.Plain, ".000"):
		return 0, false // Among integers, 1.000 may be a thousand.
	}
	return n.Integer(b.Kind)
}

// SuggestDtype returns the dtype to suggest for a value that Parse has refused.
func (b *Builder) SuggestDtype(text []byte) string {
	if n, ok := ReadNumber(text, b.Point); ok && b.Kind != column.Bool && b.Kind != column.Datetime && (!n.Padded || b.Declared) {
		if _, fits := n.Integer(column.Int64); fits && !b.Kind.Float() && b.Kind != column.Int64 {
			return "int64"
		} else if _, fits := n.float(column.Float64); fits && !n.Rounded() {
			return "float64"
		}
	}
	if t, ok := ReadTime(text); ok && b.Kind == column.Datetime && (t.Zoned || b.Type.Zone == "") {
		return "datetime64[" + t.Type().Unit + "]"
	}
	return "string"
}

// DescribeType words the column's type, and where it comes from.
func (b *Builder) DescribeType() string {
	if b.Declared {
		return "dtypes= asks for " + b.Type.String()
	}
	return "the first records made it " + b.Type.String()
}

// Finish returns the rows, and empties the builder. The caller adds the children of a nested type.
func (b *Builder) Finish(a *mem.Account) column.Column {
	c := column.Column{Type: b.Type, Len: len(b.Words)}
	if len(b.nulls) > 0 {
		c.Valid = a.Alloc(c.Len)
		c.Valid.Bytes[0] = 1
		for filled := 1; filled < c.Len; filled *= 2 {
			copy(c.Valid.Bytes[filled:], c.Valid.Bytes[:filled])
		}
		for _, row := range b.nulls {
			c.Valid.Bytes[row] = 0
		}
	}
	switch width := b.Kind.Width(); {
	case b.Kind.IsDecimal() || b.Kind == column.String || b.Kind == column.Bytes:
		c.Data = mem.Copy(a, b.Bytes)
	case width == 8 && b.fillsRoom():
		c.Data = b.room.Slice(0, 8*c.Len)
	case width == 8:
		c.Data = mem.Copy(a, b.Words)
	case width == 4:
		c.Data = narrowed[uint32](a, b.Words)
	case width == 2:
		c.Data = narrowed[uint16](a, b.Words)
	case width == 1:
		c.Data = narrowed[uint8](a, b.Words)
	}
	if b.Kind == column.String || b.Kind == column.Bytes || b.Kind == column.List {
		var ends []uint64
		c.Offsets, ends = mem.Make[uint64](a, c.Len+1)
		ends[0] = 0
		copy(ends[1:], b.Words)
	}
	b.Words, b.Bytes, b.nulls = b.Words[:0], b.Bytes[:0], b.nulls[:0]
	if b.room.Present() {
		b.room.Release()
		b.room, b.Words = mem.Buffer{}, nil
	}
	return c
}

// fillsRoom reports whether Words lie in the reserved memory, and waste little of it.
func (b *Builder) fillsRoom() bool {
	room := mem.View[uint64](b.room)
	return len(room) > 0 && 8*len(b.Words) >= 7*len(room) && &b.Words[0] == &room[0]
}

func narrowed[T uint8 | uint16 | uint32](a *mem.Account, words []uint64) mem.Buffer {
	buffer, values := mem.Make[T](a, len(words))
	for i, word := range words {
		values[i] = T(word)
	}
	return buffer
}
