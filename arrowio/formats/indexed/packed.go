package indexed

/*
#cgo CFLAGS: -O2 -Wall -fvisibility=hidden
#cgo noescape indexed_pack
#cgo nocallback indexed_pack
#cgo noescape indexed_unpack
#cgo nocallback indexed_unpack
#include "packed.h"
*/
import "C"

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
)

// PackedRows is a fast path for shuffling a table of narrow columns. A row at a random place costs a cache miss or a
// read for each column, so the table is copied into memory with each row's values side by side.
//
//  1. The copy is made once scattered fetches have cost about as much as making it, so a few rows never pay for it.
//  2. The fetches that need the copy make it together, and wait only for each other.
//  3. It never fails. If any row cannot be read, it gives up, and the table's own Fetch tells why.
//
// It is safe for concurrent use.
type PackedRows struct {
	ctx    context.Context
	table  *Table
	memory *mem.Account
	most   int64
	taken  func(free func())
	stride int

	spent atomic.Int64 // On scattered fetches, in bytes moved.
	state sync.RWMutex // Held for writing only to free the copy.
	off   atomic.Bool

	begin   sync.Once
	rows    mem.Buffer
	next    atomic.Int64 // The first row that nobody has begun to copy.
	copying sync.RWMutex // Held for reading by whoever may be copying.
	whole   atomic.Bool

	beginNulls sync.Once
	nulls      mem.Buffer // A bit for each field of each row. Absent if none is null.
}

const (
	leastPackedBytes = 4 << 20 // A smaller table stays in the CPU's cache.
	mostPackedWidth  = 16
	cacheLine        = 64
)

// PackRows returns the fast path for one pass, or nil if it does not suit the table or could take more than most
// bytes. It takes them from a, unless that holds more than most already. It then calls taken, which must see to it
// that free is called once the pass is over.
func (t *Table) PackRows(ctx context.Context, a *mem.Account, most int64, taken func(free func())) *PackedRows {
	p := &PackedRows{ctx: ctx, table: t, memory: a, most: most, taken: taken}
	for _, f := range t.Type.Fields {
		width := f.Type.Kind.Width()
		if width == 0 || width > mostPackedWidth {
			return nil
		}
		p.stride += width
	}
	size := t.Len() * int64(p.stride+p.nullBytes())
	if size < leastPackedBytes || size > most || t.InMemory && len(t.Type.Fields) < 4 {
		return nil
	}
	return p
}

func (p *PackedRows) nullBytes() int { return (len(p.table.Type.Fields) + 7) / 8 }

// Fetch is Table.Fetch, in columns of at most step rows. If it returns false, it has passed nothing on.
func (p *PackedRows) Fetch(r *Reader, rows []int64, step int, out formats.Sink) bool {
	if p == nil || p.off.Load() || !p.isWorthIt(rows) {
		return false
	}
	parts := p.fetch(r, rows, step)
	if parts == nil {
		p.free()
	}
	for _, part := range parts {
		out.Rows(part)
	}
	return parts != nil
}

func (p *PackedRows) isWorthIt(rows []int64) bool {
	gap, jumps := int64(maxGapBytes), int64(0)
	if p.table.InMemory {
		gap = cacheLine
	}
	for i := 1; i < len(rows) && !p.whole.Load(); i++ {
		if uint64(rows[i]-rows[i-1]) > cacheLine {
			jumps++
		}
	}
	spent := p.spent.Add(jumps * gap * int64(len(p.table.Type.Fields)))
	return len(rows) > 0 && spent >= p.table.Len()*int64(p.stride)/2
}

func (p *PackedRows) fetch(r *Reader, rows []int64, step int) (parts []column.Column) {
	p.state.RLock()
	defer p.state.RUnlock()
	if !p.whole.Load() {
		p.copyBlocks(r)
		p.copying.Lock() // Waits for the blocks that others have begun.
		p.whole.Store(true)
		p.copying.Unlock()
	}
	if p.off.Load() {
		return nil
	}
	for part := range slices.Chunk(rows, step) {
		parts = append(parts, p.unpack(r.Memory, part))
	}
	return parts
}

func (p *PackedRows) allocate() {
	if p.memory.Used() <= p.most {
		p.rows = p.memory.Alloc(int(p.table.Len()) * p.stride)
		p.taken(p.free)
	}
}

// copyBlocks copies blocks until none is left to begin.
func (p *PackedRows) copyBlocks(r *Reader) {
	p.copying.RLock()
	sound := false
	defer func() { // Also on a panic.
		if !sound {
			p.off.Store(true)
		}
		p.copying.RUnlock()
	}()
	size := int64(BlockRows(p.stride))
	for !p.off.Load() && p.ctx.Err() == nil {
		if p.begin.Do(p.allocate); !p.rows.Present() {
			return
		}
		first := p.next.Add(size) - size
		if sound = first >= p.table.Len(); sound {
			return
		}
		block, err := p.table.readRange(r, first, min(first+size, p.table.Len()))
		if err != nil || !p.pack(block, int(first)) {
			return
		}
	}
}

func address(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

func fieldsOf(c *column.Column) (*C.packed_field, C.size_t) {
	fields := make([]C.packed_field, len(c.Children))
	for i := range fields {
		child := &c.Children[i]
		fields[i].values = C.uintptr_t(uintptr(unsafe.Pointer(address(child.Data.Bytes))))
		fields[i].width = C.size_t(child.Type.Kind.Width())
	}
	return &fields[0], C.size_t(len(fields))
}

// pack consumes a block, and reports whether it could be copied.
func (p *PackedRows) pack(block column.Column, first int) bool {
	defer block.Release()
	fields, n := fieldsOf(&block)
	C.indexed_pack(address(p.rows.Bytes[first*p.stride:]), C.size_t(p.stride), C.size_t(block.Len), fields, n)
	size := p.nullBytes()
	for field := range block.Children {
		valid := block.Children[field].Valid
		if !valid.Present() {
			continue
		}
		p.beginNulls.Do(func() {
			p.nulls = p.memory.Alloc(int(p.table.Len()) * size)
			clear(p.nulls.Bytes)
		})
		nulls := p.nulls.Bytes[first*size+field/8:]
		for row, isValid := range valid.Bytes {
			nulls[row*size] |= (min(isValid, 1) ^ 1) << (field % 8)
		}
	}
	return !block.Valid.Present()
}

func (p *PackedRows) unpack(a *mem.Account, rows []int64) column.Column {
	t := p.table.Type
	out := column.Column{Type: t, Len: len(rows), Children: make([]column.Column, len(t.Fields))}
	for i, f := range t.Fields {
		out.Children[i] = column.Make(a, f.Type, len(rows))
	}
	fields, n := fieldsOf(&out)
	C.indexed_unpack(address(p.rows.Bytes), C.size_t(p.stride), (*C.int64_t)(&rows[0]), C.size_t(len(rows)), fields, n)
	if p.nulls.Present() {
		p.unpackNulls(a, rows, out.Children)
	}
	return out
}

func (p *PackedRows) unpackNulls(a *mem.Account, rows []int64, fields []column.Column) {
	picked, size := a.Alloc(len(rows)), p.nullBytes()
	defer picked.Release()
	var union byte
	for field := range fields {
		if field%8 == 0 {
			union = 0
			for i, row := range rows {
				picked.Bytes[i] = p.nulls.Bytes[int(row)*size+field/8]
				union |= picked.Bytes[i]
			}
		}
		if union>>(field%8)&1 != 0 {
			valid := a.Alloc(len(rows))
			for i, bits := range picked.Bytes {
				valid.Bytes[i] = ^bits >> (field % 8) & 1
			}
			fields[field].Valid = valid
		}
	}
}

// free waits for the fetches in progress. Later ones are declined.
func (p *PackedRows) free() {
	p.off.Store(true)
	p.state.Lock()
	defer p.state.Unlock()
	p.rows.Release()
	p.nulls.Release()
	p.rows, p.nulls = mem.Buffer{}, mem.Buffer{}
}
