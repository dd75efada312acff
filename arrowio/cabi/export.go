// Package cabi moves columns across Arrow's C Data Interface.
//
// Arrays are filled and read by hand. Arrow's own exporter takes fifty times as long for a wide
// table, and its release callback enters Go, which hangs a forked child.
package cabi

// #cgo CFLAGS: -I${SRCDIR}/../../include
// #include "export.h"
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Export consumes rows, which column.Own returned, and fills the struct ArrowArray at out with
// their record batch. With byteBooleans the layout is NumPy's: a bool takes a byte, as in the
// extension type arrow.bool8, and a date takes 64 bits.
func Export(a *mem.Account, rows column.Column, byteBooleans bool, out unsafe.Pointer) error {
	if rows.Type.Kind != column.Struct {
		rows = column.Column{Type: recordType(rows.Type), Len: rows.Len, Children: []column.Column{rows}}
	}
	count, fits := countArrays(&rows)
	if !fits {
		rows.Release()
		return errors.New("a batch holds more than 2^31 - 1 values of tensors whose shape is not declared, which " +
			"Arrow cannot describe. Declare the shape with output_signature=, or use a smaller batch")
	}
	if !byteBooleans {
		if err := checkDates(a, &rows); err != nil {
			rows.Release()
			return err
		}
	}
	var links **C.struct_ArrowArray
	nodes := C.export_allocate(C.int64_t(count), mem.FreeFunction(), &links)
	if nodes == nil {
		panic(mem.OutOfMemory{Bytes: count * C.sizeof_export_node})
	}
	e := exporter{account: a, byteBooleans: byteBooleans, nodes: unsafe.Slice(nodes, count)[1:], links: unsafe.Slice(links, count)[1:]}
	defer e.End()
	e.fill(nodes, &rows)
	// As bytes: the caller's struct may hold garbage, which a write barrier would take for pointers.
	copy(unsafe.Slice((*byte)(out), C.sizeof_struct_ArrowArray), unsafe.Slice((*byte)(unsafe.Pointer(nodes)), C.sizeof_struct_ArrowArray))
	return nil
}

// recordType returns the struct whose fields are the columns of an element's record batch.
func recordType(t *column.Type) *column.Type {
	if t.Kind == column.Struct {
		return t
	}
	return column.StructOf([]column.Field{{Name: "value", Type: t}}, false)
}

func countArrays(c *column.Column) (count int, fits bool) {
	count, fits = 1, true
	if c.Dims.Present() {
		count, fits = 4, c.Children[0].Len <= math.MaxInt32
	}
	for i := range c.Children {
		n, ok := countArrays(&c.Children[i])
		count, fits = count+n, fits && ok
	}
	return count, fits
}

// checkDates makes sure that every date fits Arrow's 32 bits. NumPy's NaT becomes a null.
func checkDates(a *mem.Account, c *column.Column) error {
	for i := range c.Children {
		if err := checkDates(a, &c.Children[i]); err != nil {
			return err
		}
	}
	if c.Type.Unit != "D" {
		return nil
	}
	for row, days := range mem.View[int64](c.Data) {
		switch {
		case days == int64(int32(days)) || c.IsNull(row):
		case days != column.NotATime:
			return fmt.Errorf("a date is %d days from 1970, which Arrow's date32 cannot hold. Cast it to int64", days)
		default:
			if !c.Valid.Present() {
				c.Valid = mem.Copy(a, bytes.Repeat([]byte{1}, c.Len))
			}
			c.Valid.Bytes[row] = 0
		}
	}
	return nil
}

type exporter struct {
	mem.Handover
	account      *mem.Account
	byteBooleans bool
	nodes        []C.export_node // Not yet used.
	links        []*C.struct_ArrowArray
}

// shape sets a node's sizes, and returns its children.
func (e *exporter) shape(node *C.export_node, length, buffers, children int) []C.export_node {
	node.array.length, node.array.n_buffers, node.array.n_children = C.int64_t(length), C.int64_t(buffers), C.int64_t(children)
	if children > 0 {
		node.array.children = &e.links[0]
	}
	own := e.nodes[:children]
	e.nodes, e.links = e.nodes[children:], e.links[children:]
	return own
}

func (e *exporter) fill(node *C.export_node, c *column.Column) {
	if nulls := c.Nulls(); nulls > 0 {
		node.array.null_count, node.buffers[0] = C.int64_t(nulls), e.packBits(c.Valid)
	} else {
		c.Valid.Release()
	}
	var children []C.export_node
	switch kind := c.Type.Kind; {
	case kind == column.Bool && !e.byteBooleans:
		e.shape(node, c.Len, 2, 0)
		node.buffers[1] = e.packBits(c.Data)
	case c.Type.Unit == "D" && !e.byteBooleans:
		e.shape(node, c.Len, 2, 0)
		node.buffers[1] = e.narrow(c.Data)
	case kind.Width() > 0:
		e.shape(node, c.Len, 2, 0)
		node.buffers[1] = e.Detach(c.Data)
	case kind == column.String || kind == column.Bytes:
		e.shape(node, c.Len, 3, 0)
		node.buffers[1], node.buffers[2] = e.Detach(c.Offsets), e.Detach(c.Data)
	case kind == column.List:
		children = e.shape(node, c.Len, 2, 1)
		node.buffers[1] = e.Detach(c.Offsets)
	case c.Dims.Present():
		parts := e.shape(node, c.Len, 1, 2)
		children = e.shape(&parts[0], c.Len, 2, 1)
		parts[0].buffers[1] = e.narrow(c.Offsets)
		dims := &e.shape(&parts[1], c.Len, 1, 1)[0]
		e.shape(dims, c.Len*len(c.Type.Shape), 2, 0)
		dims.buffers[1] = e.Detach(c.Dims)
	default:
		children = e.shape(node, c.Len, 1, len(c.Children))
	}
	for i := range children {
		e.fill(&children[i], &c.Children[i])
	}
}

// packBits consumes a byte for each value, and returns a detached bitmap.
func (e *exporter) packBits(bytes mem.Buffer) unsafe.Pointer {
	defer bytes.Release()
	bits := e.account.Alloc((len(bytes.Bytes) + 7) / 8)
	clear(bits.Bytes)
	for i, b := range bytes.Bytes {
		if b != 0 {
			bitutil.SetBit(bits.Bytes, i)
		}
	}
	return e.Detach(bits)
}

// narrow consumes 64-bit offsets or dates, and returns detached 32-bit ones.
func (e *exporter) narrow(offsets mem.Buffer) unsafe.Pointer {
	defer offsets.Release()
	wide := mem.View[int64](offsets)
	buffer, values := mem.Make[int32](e.account, len(wide))
	for i, offset := range wide {
		values[i] = int32(offset)
	}
	return e.Detach(buffer)
}
