package cache

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/expr"
	"headrace/core/media/image"
	"headrace/core/ops"
	"headrace/core/rewrite"
)

// Version 1 was written by an engine that marked no masks, gave functions a list of dicts as a dict of
// arrays, and read the objects within a chat as columns. Neither a fingerprint nor a key shows that, so
// where it could matter, the entry's first elements are computed again.

// checkVersion1 returns a change if such an entry is not what its input gives. Otherwise it notes which
// of the stored tensors are masks.
func (p *diskPass) checkVersion1() *diskcache.Change {
	stored, input := p.storedType(), p.scope.Node.Inputs[0]
	if stored == nil {
		return nil
	}
	change := &diskcache.Change{What: "the form of its masks or lists of dicts, which an earlier release stored"}
	if mayInterpolateMasks(input.Steps()) {
		return change
	}
	affected := slices.ContainsFunc(input.Steps(), func(n *core.Node) bool {
		return n.Element.Contains((*column.Type).IsMask) || input.CallsHost && n.Element.Contains(isListOfDicts)
	})
	// The plan cannot tell what the datasets within an interleave hold, nor whether a function makes a mask.
	hidden := slices.ContainsFunc(input.Steps(), func(n *core.Node) bool { return n.Element == nil && mayDraw(n) })
	if !affected && !hidden && !stored.Contains(isListOfDicts) && (input.Element != nil || !stored.Contains(couldBeMask)) {
		return nil
	}
	check, cancel := p.newRecomputation(nil) // The stored result types would turn results into the stored form.
	defer cancel()
	fresh, differs := input.Example(), false
	if affected || hidden {
		element, compared := check.firstDifference()
		unproven := len(check.random) > 0 || !compared && check.abandoned
		differs = element >= 0 || affected && unproven
	} else if fresh == nil {
		check.run(diskcache.Probe{}, 1, 0)
	}
	if check.element != nil {
		fresh = check.element
	}
	if differs || fresh != nil && fresh.WithMasksOf(stored) != stored.WithMasksOf(fresh) {
		change.Passing = check.lacking
		return change
	}
	p.disk.masks.Store(fresh)
	return nil
}

// mayInterpolateMasks reports whether an expression may have taken a mask for a picture. The first elements
// cannot rule that out, since they may have one class each.
func mayInterpolateMasks(steps []*core.Node) bool {
	decoded := false
	for _, n := range steps {
		tree := rewrite.ExpressionsOf(n)
		if tree == nil {
			continue
		}
		decoded = decoded || image.DecodesMasks(tree)
		if in := n.Inputs[0].Example(); in == nil {
			if decoded {
				return true
			}
		} else if program, err := expr.Compile(tree, in); err == nil && program.ReliesOnMasks() {
			return true
		}
	}
	return false
}

// storedType returns the type of the first element that can be read, or of that batch's members.
func (p *diskPass) storedType() (t *column.Type) {
	reader := p.entry.NewReader(p.scope, p.segments, ops.PlainLocation)
	for element := int64(0); t == nil && element < min(reader.Len(), mostDryRunCalls); element++ {
		reader.Fetch([]int64{element}, func(chunk *core.Chunk) {
			if chunk.Fault == nil {
				t = chunk.Data.Type
			}
			chunk.Release()
		})
	}
	return t
}

func isListOfDicts(t *column.Type) bool {
	return t.Elem != nil && (t.Elem.Kind == column.Struct || t.Elem.JSON)
}

func couldBeMask(t *column.Type) bool {
	return len(t.Shape) >= 2 && (t.Elem.Kind.Integer() || t.Elem.Kind == column.Bool)
}
