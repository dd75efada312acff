package cabi

// #include "headrace.h"
import "C"

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"

	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
)

// Imported is record batches of any Arrow types, whose buffers it borrows.
type Imported struct {
	layout  *fromarrow.Layout
	batches []fromarrow.Array
}

// Import reads a struct ArrowSchema and some struct ArrowArray. It keeps and releases none of the structs.
func Import(schema unsafe.Pointer, arrays []unsafe.Pointer) (*Imported, error) {
	root, err := importField((*C.struct_ArrowSchema)(schema), 0)
	if err != nil {
		return nil, err
	}
	layout, err := fromarrow.LayoutOf(root)
	if err != nil {
		return nil, err
	}
	m := &Imported{layout, make([]fromarrow.Array, len(arrays))}
	bare := root.Type.ID() != arrow.STRUCT || layout.Type.Fields == nil && len(layout.Children) > 0
	if root.Name = cmp.Or(root.Name, "value"); bare {
		m.layout, _ = fromarrow.LayoutOf(arrow.Field{Type: arrow.StructOf(root)})
	}
	for i, array := range arrays {
		if m.batches[i], err = importArray(layout, (*C.struct_ArrowArray)(array), 0); err != nil {
			return nil, fmt.Errorf("record batch %d is malformed: %w", i, err)
		}
		if a := m.batches[i]; bare {
			m.batches[i] = fromarrow.Array{Len: a.Len, Buffers: make([]indexed.Region, 1), Children: []fromarrow.Array{a}}
		}
	}
	return m, nil
}

// Table returns the rows, with the named columns, or all if that is nil.
func (m *Imported) Table(columns []string) (*indexed.Table, error) {
	places, err := indexed.Select(m.layout.Names(), columns)
	if err != nil {
		return nil, err
	}
	chosen := m.layout.Select(places)
	table := &indexed.Table{Type: chosen.Type, InMemory: true}
	for _, batch := range m.batches {
		batch = batch.Select(places)
		if err := table.Add(indexed.Part{Rows: batch.Len, Bytes: batch.Bytes(), Decoder: chosen, Data: &batch}); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func importField(s *C.struct_ArrowSchema, depth int) (f arrow.Field, err error) {
	switch {
	case s == nil || s.format == nil || s.n_children < 0 || s.n_children > 0 && s.children == nil:
		return f, errors.New("the schema is malformed: a pointer is NULL")
	case depth > fromarrow.MaxDepth:
		return f, fmt.Errorf("its types are nested more than %d deep", fromarrow.MaxDepth)
	}
	f = arrow.Field{Name: C.GoString(s.name), Metadata: importMetadata(unsafe.Pointer(s.metadata))}
	children := make([]arrow.Field, s.n_children)
	for i, child := range unsafe.Slice(s.children, s.n_children) {
		if children[i], err = importField(child, depth+1); err != nil && depth == 0 {
			return f, fmt.Errorf("in %q, %w", children[i].Name, err)
		} else if err != nil {
			return f, err
		}
	}
	if f.Type, err = fromarrow.ParseFormat(C.GoString(s.format), children); err != nil || s.dictionary == nil {
		return f, err
	}
	values, err := importField(s.dictionary, depth+1)
	if f.Type = (&arrow.DictionaryType{IndexType: f.Type, ValueType: values.Type}); values.HasMetadata() {
		f.Metadata = values.Metadata
	}
	return f, err
}

// importMetadata reads a count of pairs, and then each key and value after its size.
func importMetadata(at unsafe.Pointer) arrow.Metadata {
	if at == nil {
		return arrow.Metadata{}
	}
	used := 0
	take := func(size int) []byte {
		used += size
		return unsafe.Slice((*byte)(at), used)[used-size:]
	}
	number := func() int { return max(int(int32(binary.NativeEndian.Uint32(take(4)))), 0) }
	var keys, values []string
	for range number() {
		keys = append(keys, string(take(number())))
		values = append(values, string(take(number())))
	}
	return arrow.NewMetadata(keys, values)
}

// importArray describes an array from its row skip on.
func importArray(l *fromarrow.Layout, c *C.struct_ArrowArray, skip int) (a fromarrow.Array, err error) {
	children, buffers := len(l.Children), l.Buffers()
	if l.IsDictionary() {
		children = 0
	}
	switch {
	case c == nil || c.n_buffers > 0 && c.buffers == nil || c.n_children > 0 && c.children == nil:
		return a, errors.New("a pointer is NULL")
	case c.offset < 0 || c.offset > indexed.MaxRows || c.length > indexed.MaxRows || skip < 0 || int(c.length) < skip:
		return a, errors.New("an array is shorter than its parent needs")
	// Some writers give a null array a buffer, which means nothing.
	case int(c.n_children) != children, int(c.n_buffers) < buffers, int(c.n_buffers) > buffers != l.IsView() && !l.IsNull():
		return a, fmt.Errorf("an array of %s has %d buffers and %d children", l.Type, c.n_buffers, c.n_children)
	}
	pointers := unsafe.Slice(c.buffers, max(c.n_buffers, 0))
	a = fromarrow.Array{Len: int(c.length) - skip, Offset: int(c.offset) + skip, Children: make([]fromarrow.Array, children)}
	a.HasNulls = c.null_count != 0 && buffers > 0 && pointers[0] != nil
	a.Buffers = importBuffers(l, pointers, a.Offset+a.Len)
	for i, child := range unsafe.Slice(c.children, children) {
		if a.Children[i], err = importArray(l.Children[i], child, l.Shift(a.Offset)); err != nil {
			return a, err
		}
	}
	if l.IsDictionary() {
		values, err := importArray(l.Children[0], c.dictionary, 0)
		a.Dictionary = a.Dictionary.With(&values)
		return a, err
	}
	return a, nil
}

// importBuffers works out the sizes, which the interface leaves implied.
func importBuffers(l *fromarrow.Layout, pointers []unsafe.Pointer, rows int) (regions []indexed.Region) {
	bytes := func(buffer, size int) []byte {
		if pointers[buffer] == nil || size <= 0 || rows == 0 {
			return nil
		}
		return unsafe.Slice((*byte)(pointers[buffer]), size)
	}
	for i := range l.Buffers() {
		size := l.BufferSize(i, rows)
		if size < 0 {
			var last [8]byte
			if offsets := bytes(1, l.BufferSize(1, rows)); offsets != nil {
				copy(last[:], offsets[l.BufferSize(1, rows-1):])
			}
			size = int(binary.LittleEndian.Uint64(last[:]))
		}
		regions = append(regions, indexed.Borrowed(bytes(i, size)))
	}
	if l.IsView() {
		// The last buffer holds the sizes of the data buffers.
		sizes := bytes(len(pointers)-1, 8*(len(pointers)-3))
		for i := 0; i < len(sizes)/8; i++ {
			regions = append(regions, indexed.Borrowed(bytes(2+i, int(binary.NativeEndian.Uint64(sizes[8*i:])))))
		}
	}
	return regions
}
