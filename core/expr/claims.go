package expr

import (
	"cmp"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/media/image"
)

// A kernel whose result can be many times the size of its arguments claims the memory first.

// DecodesImages reports whether the tree has a decode_image.
func (t *Tree) DecodesImages() bool {
	return slices.ContainsFunc(t.nodes(), func(n *node) bool { return n.op == image.OpDecode })
}

// claimItems claims n items of a type, unless they go into dst. Of text, it counts the offsets.
func claimItems(a *mem.Account, item *column.Type, n int, dst mem.Buffer) error {
	if dst.Present() {
		return nil
	}
	return a.Claim(n * cmp.Or(item.Kind.Width(), 8))
}

// claimBroadcast claims the count items of a result, and those of each operand that must be copied to
// the shapes of frame.
func claimBroadcast(a *mem.Account, item *column.Type, operands []column.Column, frame *column.Column, count int, dst mem.Buffer) error {
	for i := range operands {
		if c := &operands[i]; !sameShapes(c, frame) {
			if err := claimItems(a, itemOf(c.Type), count, mem.Buffer{}); err != nil {
				return err
			}
		}
	}
	return claimItems(a, item, count, dst)
}

// countItems returns how many values lie beneath all of c's lists and tensors.
func countItems(c *column.Column) int {
	from, to := 0, c.Len
	for ; c.Type.Elem != nil; c = &c.Children[0] {
		from, to = c.Span(from, to)
	}
	return to - from
}
