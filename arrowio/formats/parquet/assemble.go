package parquet

import (
	"bytes"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// assemble nests the columns of the leaves beneath n, which come first in leaves, and returns the
// leaves that are left. If their levels contradict each other, it reports that out is not sound.
func (n *node) assemble(a *mem.Account, leaves []leafRows) (out column.Column, rest []leafRows, sound bool) {
	guide := &leaves[0] // Every leaf beneath n tells the same about it.
	if n.leaf != nil {
		out, guide.column = guide.column, column.Column{}
		return out, leaves[1:], true
	}
	out, rest, sound = column.Column{Type: n.typ, Children: make([]column.Column, len(n.children))}, leaves, true
	for i, child := range n.children {
		var ok bool
		out.Children[i], rest, ok = child.assemble(a, rest)
		sound = sound && ok && out.Children[i].Len == out.Children[0].Len
	}
	out.Len = out.Children[0].Len
	if n.typ.Kind == column.List {
		out.Offsets = n.offsets(a, guide)
		out.Len = len(out.Bounds()) - 1
		sound = sound && out.Bounds()[out.Len] == int64(out.Children[0].Len)
	}
	if n.hasNulls(guide) {
		out.Valid = n.validity(a, guide)
		sound = sound && len(out.Valid.Bytes) == out.Len
	}
	return out, rest, sound
}

func (n *node) hasNulls(guide *leafRows) bool {
	for level := n.present; level < n.defined; level++ {
		if bytes.IndexByte(guide.definition.Bytes, level) >= 0 {
			return true
		}
	}
	return false
}

// starts reports whether an entry starts one of n's slots.
func (n nesting) starts(guide *leafRows, entry int) bool {
	return (!guide.repetition.Present() || guide.repetition.Bytes[entry] <= n.repeats) &&
		(!guide.definition.Present() || guide.definition.Bytes[entry] >= n.present)
}

// maxSlots bounds the slots of n without a look at each entry.
func (n nesting) maxSlots(guide *leafRows) (slots int) {
	if !guide.repetition.Present() {
		return guide.entries
	}
	for level := range n.repeats + 1 {
		slots += bytes.Count(guide.repetition.Bytes, []byte{level})
	}
	return slots
}

func (n *node) validity(a *mem.Account, guide *leafRows) mem.Buffer {
	if n.repeats == 0 && guide.bounds.Present() {
		bounds := mem.View[int64](guide.bounds)
		out := a.Alloc(len(bounds) - 1)
		for row := range out.Bytes {
			out.Bytes[row] = bit(guide.definition.Bytes[bounds[row]] >= n.defined)
		}
		return out
	}
	out := a.Alloc(n.maxSlots(guide))
	valid := out.Bytes[:0]
	for entry, level := range guide.definition.Bytes {
		if n.starts(guide, entry) {
			valid = append(valid, bit(level >= n.defined))
		}
	}
	out.Bytes = valid
	return out
}

func (n *node) offsets(a *mem.Account, guide *leafRows) mem.Buffer {
	item := n.children[0]
	var count int64
	if guide.bounds.Present() {
		// Each entry is an item, but for the one that stands for an empty or null list.
		bounds := mem.View[int64](guide.bounds)
		buffer, offsets := mem.Make[int64](a, len(bounds))
		offsets[0] = 0
		for row, end := range bounds[1:] {
			if item.starts(guide, int(bounds[row])) {
				count += end - bounds[row]
			}
			offsets[row+1] = count
		}
		return buffer
	}
	buffer, offsets := mem.Make[int64](a, n.maxSlots(guide)+1)
	offsets = offsets[:0]
	for entry := range guide.repetition.Bytes {
		if n.starts(guide, entry) {
			offsets = append(offsets, count)
		}
		count += int64(bit(item.starts(guide, entry)))
	}
	offsets = append(offsets, count)
	buffer.Bytes = buffer.Bytes[:8*len(offsets)]
	return buffer
}
