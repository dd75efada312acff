package core

import (
	"fmt"
	"reflect"
	"slices"

	"headrace/core/state"
	"headrace/core/traits"
)

// A position is a place in an order, and new weights or added files make another order. So the epoch
// in progress runs a copy of the plan that knows what its state's edits have replaced:
//
//  1. A source has the files that it had when the epoch began.
//  2. The last step that repeats such a source has a Handover for each addition, and changes its input between passes.
//  3. A step whose weights have changed has a Handover for each change.
//
// Those steps keep their progress through the handovers in their positions.

// A Handover is what a step had before one of a state's edits.
type Handover struct {
	Was   string // Its adjustable argument.
	Input *Node  // Or else its input.

	// Lag is how many elements must still be the old ones, from the position at which the edit was made.
	Lag int64
}

// A FileKeeper is a source that can go on without the files that were added since a state.
type FileKeeper interface {
	// DropFiles is called on a shallow copy of the operator, which is then described again.
	DropFiles(added []state.Span)
}

// An earlierPlan is such a copy. Its nodes hold no references: the plan that it copies outlives it.
type earlierPlan struct {
	root   *Node
	copied map[*Node]*Node // What each of its own nodes stands for.
}

type planCopier struct {
	*earlierPlan
	plan   *Node
	steps  []*Node
	edits  []state.Edit
	copies map[nodeAsOf]*Node
}

// A nodeAsOf is a step with only the first so many edits made to its files.
type nodeAsOf struct {
	*Node
	edits int
}

// newEarlierPlan returns nil if there are no edits.
func newEarlierPlan(root *Node, steps []*Node, edits []state.Edit) (_ *earlierPlan, err error) {
	if len(edits) == 0 {
		return nil, nil
	}
	c := &planCopier{&earlierPlan{copied: map[*Node]*Node{}}, root, steps, edits, map[nodeAsOf]*Node{}}
	for _, edit := range edits {
		if err := c.check(edit); err != nil {
			return nil, err
		}
	}
	c.root, err = c.copyOf(root, 0)
	return c.earlierPlan, err
}

func (c *planCopier) check(edit state.Edit) error {
	if edit.Step < 0 || edit.Step >= len(c.steps) {
		return ErrPosition
	}
	step := c.steps[edit.Step]
	if _, keeps := step.Op.(FileKeeper); edit.Added != nil && !keeps {
		return ErrPosition
	}
	lag, culprit := int64(0), (*Node)(nil)
	if edit.Added == nil {
		lag, culprit = lagAfter(c.plan, step)
	}
	for _, n := range followers(c.plan, step) {
		switch flow := n.Traits.Flow; {
		case flow == traits.Replay || flow == traits.Remote || flow == traits.Unknown:
			return c.refuse(edit, n.Name+" follows, and cannot change over within an epoch")
		case flow == traits.Repeat && lag > 0 && culprit == nil:
			return c.refuse(edit, n.Name+" follows, and so does a step that works in windows")
		case culprit == nil && edit.Added != nil && c.changesOver(n):
			_, culprit = lagAfter(c.plan, n)
		}
	}
	if culprit != nil {
		return c.refuse(edit, "there is no telling how far "+culprit.Name+" and the steps after it had read")
	}
	return nil
}

func (c *planCopier) refuse(edit state.Edit, cause string) error {
	what := "new weights"
	if edit.Added != nil {
		what = "added files"
	}
	return Errorf(StateError, "step %d, %s, cannot take %s in mid-epoch without repeating or losing elements: %s. Undo the "+
		"change, or use set_epoch() to start an epoch afresh.", edit.Step+1, c.steps[edit.Step].Name, what, cause)
}

// changesOver reports whether a step repeats its input, and no later one does.
func (c *planCopier) changesOver(n *Node) bool {
	repeats := func(n *Node) bool { return n.Traits.Flow == traits.Repeat }
	return repeats(n) && !slices.ContainsFunc(followers(c.plan, n), repeats)
}

// isOf reports whether an edit is of a step.
func (c *planCopier) isOf(edit state.Edit, n *Node) bool { return c.steps[edit.Step] == n }

// copyOf returns a step as it is before all but the first made of the edits, or n itself if that is no different.
func (c *planCopier) copyOf(n *Node, made int) (_ *Node, err error) {
	if known := c.copies[nodeAsOf{n, made}]; known != nil {
		return known, nil
	}
	out := n.view()
	if out.Handovers, err = c.handoversOf(n); err != nil {
		return nil, err
	}
	inputsMade := made
	if n.Traits.Flow == traits.Repeat && out.Handovers != nil {
		inputsMade = len(c.edits)
	}
	for i, input := range n.Inputs {
		if out.Inputs[i], err = c.copyOf(input, inputsMade); err != nil {
			return nil, err
		}
	}
	if err = c.dropFiles(n, out, made); err != nil {
		return nil, err
	}
	if out.Listing == n.Listing && out.Handovers == nil && slices.Equal(out.Inputs, n.Inputs) {
		out = n
	} else if err = resize(n, out); err != nil {
		return nil, c.refuse(c.edits[len(c.edits)-1], n.Name+" does not take what there was before")
	}
	c.copies[nodeAsOf{n, made}], c.copied[out] = out, n
	return out, nil
}

func (c *planCopier) handoversOf(n *Node) (handovers []Handover, err error) {
	for i, edit := range c.edits {
		h := Handover{Was: edit.Was}
		switch {
		case edit.Added == nil && c.isOf(edit, n):
		case edit.Added != nil && c.changesOver(n) && slices.Contains(n.Steps(), c.steps[edit.Step]):
			if h.Input, err = c.copyOf(n.Inputs[0], i); err != nil {
				return nil, err
			}
		default:
			continue
		}
		h.Lag, _ = lagAfter(c.plan, n)
		handovers = append(handovers, h)
	}
	return handovers, nil
}

// dropFiles takes from out, a source, the files that all but the first made of the edits have added.
func (c *planCopier) dropFiles(n, out *Node, made int) error {
	op, count := Op(nil), 0
	var last state.Edit
	for _, edit := range slices.Backward(c.edits[made:]) {
		if edit.Added == nil || !c.isOf(edit, n) {
			continue
		} else if op == nil {
			op, count = shallowCopy(n.Op), len(n.Listing.Files)
		}
		if count = state.CountWithout(count, edit.Added); count < 1 {
			return ErrPosition
		}
		op.(FileKeeper).DropFiles(edit.Added)
		last = edit
	}
	if op == nil {
		return nil
	}
	source, err := NewNode(n.Name, op)
	if err != nil {
		return c.refuse(last, fmt.Sprintf("the files that it had cannot be read by themselves (%s)", err))
	}
	if source.Element != n.Element || source.Indexed != n.Indexed || len(source.Listing.Files) != count {
		return c.refuse(last, "they change the type of its elements, or the way that it reads")
	}
	out.Op, out.Listing, out.Length = op, source.Listing, source.Length
	return nil
}

// resize gives out, a copy of n, the length that follows from those of its inputs.
func resize(n, out *Node) error {
	switch flow := n.Traits.Flow; {
	case slices.EqualFunc(n.Inputs, out.Inputs, func(a, b *Node) bool { return a.Length == b.Length }):
	case flow == traits.OneToOne || flow == traits.PassThrough:
		out.Length = out.Inputs[0].Length
	case n.Traits.Function == traits.NoFunction && (n.Length >= 0 || n.Traits.Index != traits.NoIndex):
		described, err := NewNode(n.Name, shallowCopy(n.Op), out.Inputs...)
		if err != nil {
			return err
		}
		defer described.Release()
		out.Op, out.Length = described.Op, described.Length
	}
	return nil
}

// view returns a copy of n that holds no references, and is never released.
func (n *Node) view() *Node {
	out := n.Rewritten(n.Op, n.Element)
	out.Inputs = slices.Clone(n.Inputs)
	return out
}

func shallowCopy(op Op) Op {
	copied := reflect.New(reflect.TypeOf(op).Elem())
	copied.Elem().Set(reflect.ValueOf(op).Elem())
	return copied.Interface().(Op)
}

// shareWith gives each copied step the statistics and the result type of the one that it stands for.
func (p *earlierPlan) shareWith(run *Run) {
	for copied, n := range p.copied {
		run.stages[copied], run.resultTypes[copied] = run.stages[n], run.resultTypes[n]
	}
}

// ReadWithHandovers is Read for a step whose counts go on with one for each handover that it has met.
// It returns those, which may be fewer than the step has.
func (p *Position) ReadWithHandovers(most int, counts ...*int64) ([]int64, error) {
	if p == nil {
		return nil, nil
	}
	further := make([]int64, min(max(len(p.Counts)-len(counts), 0), most))
	for i := range further {
		counts = append(counts, &further[i])
	}
	return further, p.Read(counts...)
}
