package fromarrow

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
)

// An Array is one Arrow array, in memory or in a file. Nothing in it is trusted but its shape: it
// has the buffers and children that its Layout asks for, and Len and Offset within indexed.MaxRows.
type Array struct {
	Len int
	// Offset is the place of row 0 in the array's own buffers, or among its runs. Unlike Arrow's,
	// it never applies to children: see Shift.
	Offset     int
	Buffers    []indexed.Region // In Arrow's order.
	Children   []Array
	Dictionary *Dictionary
	HasNulls   bool
	Codec      uint8 // The format's own name for the compression of Buffers, which must be undone first.
}

// A Dictionary is the values that an array's indices choose from: its first batch, and any deltas.
type Dictionary struct {
	Parts []*Array
	Ends  []int
}

// With returns d, which may be nil, followed by more values. Only the latest of a line may grow.
func (d *Dictionary) With(values *Array) *Dictionary {
	if d == nil {
		d = &Dictionary{}
	}
	return &Dictionary{append(d.Parts, values), append(d.Ends, d.len()+values.Len)}
}

func (d *Dictionary) len() int {
	if d == nil || len(d.Ends) == 0 {
		return 0
	}
	return d.Ends[len(d.Ends)-1]
}

// Bytes returns the size of the buffers, leaving out dictionaries.
func (a *Array) Bytes() (size int) {
	for _, b := range a.Buffers {
		size += b.Size()
	}
	for i := range a.Children {
		size += a.Children[i].Bytes()
	}
	return size
}

// Buffers returns how many buffers an array has, leaving out the data of views.
func (l *Layout) Buffers() int {
	return [...]int{nothing: 0, bits: 2, fixed: 2, binary: 3, binaryView: 2, list: 2, listView: 3, fixedList: 1,
		structure: 1, dictionary: 2, runEnds: 0, sparseUnion: 1, denseUnion: 2}[l.form]
}

// IsView reports whether any number of data buffers follow.
func (l *Layout) IsView() bool { return l.form == binaryView }

// IsDictionary reports whether an array has a Dictionary in the place of the layout's one child.
func (l *Layout) IsDictionary() bool { return l.form == dictionary }

// IsUnion reports whether l is a union of either mode.
func (l *Layout) IsUnion() bool { return l.form == sparseUnion || l.form == denseUnion }

// IsNull reports whether l is Arrow's null type.
func (l *Layout) IsNull() bool { return l.form == nothing }

func (l *Layout) hasValidity() bool { return l.Buffers() > 0 && !l.IsUnion() }

// BufferSize returns the bytes that one of the first Buffers needs for a number of rows. For the
// data of strings that is -1, since only their last offset tells.
func (l *Layout) BufferSize(buffer, rows int) int {
	switch {
	case l.IsUnion():
		return rows * (1 + 3*buffer)
	case buffer == 0 || l.form == bits:
		return (rows + 7) / 8
	case l.form == binary && buffer == 2:
		return -1
	case l.form == binary || l.form == list:
		return (rows + 1) * l.width
	}
	return rows * l.width
}

// Shift returns how many rows of its children are passed over by an array's Arrow offset.
func (l *Layout) Shift(offset int) int {
	switch l.form {
	case structure, sparseUnion:
		return offset
	case fixedList:
		return offset * l.width
	}
	return 0
}

// Select returns the layout of some of a struct's fields.
func (l *Layout) Select(places []int) *Layout {
	out, fields := &Layout{form: structure}, make([]column.Field, len(places))
	for i, place := range places {
		out.Children, fields[i] = append(out.Children, l.Children[place]), l.stored.Fields[place]
	}
	out.Type = column.StructOf(fields, false)
	out.stored = out.Type
	return out
}

// Alike reports whether two layouts arrange their buffers in the same way.
func (l *Layout) Alike(other *Layout) bool {
	return l.form == other.form && l.width == other.width && slices.EqualFunc(l.Children, other.Children, (*Layout).Alike)
}

// Names returns the names of a struct's fields.
func (l *Layout) Names() []string {
	names := make([]string, len(l.stored.Fields))
	for i, f := range l.stored.Fields {
		names[i] = f.Name
	}
	return names
}

// Select returns a struct array with some of its children.
func (a Array) Select(places []int) Array {
	all := a.Children
	a.Children = make([]Array, len(places))
	for i, place := range places {
		a.Children[i] = all[place]
	}
	return a
}

// MaxDepth keeps recursion over a type well within Python's limit.
const MaxDepth = 128
