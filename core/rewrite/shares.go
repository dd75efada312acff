package rewrite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// Where the split goes decides every actor's elements, so saved states depend on this file.

// A Builder makes a step as a plan would.
type Builder func(step core.StepSpec, inputs ...*core.Node) (*core.Node, error)

// A Restater is a step whose arguments a rewrite may have changed from those of its spec.
type Restater interface {
	Arguments() map[string]json.RawMessage
}

// A splitChain is a list of steps that choose elements, on its way towards the source. The last is the split.
type splitChain struct {
	step     core.StepSpec
	original *core.Node // nil for the split.
	then     *splitChain
	cause    string // The step that makes the elements' places matter, if any does.
}

// endingIn returns the list with another split.
func (c *splitChain) endingIn(split core.StepSpec) *splitChain {
	changed := *c
	if c.then == nil {
		changed.step = split
	} else {
		changed.then = c.then.endingIn(split)
	}
	return &changed
}

func (c *splitChain) splitsByRank() bool {
	return c.then != nil && (c.original.Traits.ByRank || c.then.splitsByRank())
}

type placement struct {
	step  *core.Node
	chain *splitChain
}

// A shareBuilder builds one share. It holds a reference to each step that it makes.
type shareBuilder struct {
	build   Builder
	stride  core.StepSpec // The split that keeps the inputs of a zip in line.
	placed  map[placement]*core.Node
	made    []*core.Node
	warning string
}

// ShareOf returns a dataset with a split put in as early as it can go, so that the shares between them
// do the work once. The warning names any work that every share must repeat, or a skew between them.
func ShareOf(whole *core.Node, index, workers int, build Builder) (_ *core.Node, warning string, _ error) {
	if workers == 1 {
		return whole.Retain(), "", nil
	}
	number, count := json.RawMessage(fmt.Sprint(index)), json.RawMessage(fmt.Sprint(workers))
	h := shareBuilder{build: build, placed: map[placement]*core.Node{}}
	defer func() {
		for _, n := range h.made {
			n.Release()
		}
	}()
	h.stride = core.StepSpec{Op: "shard", Arguments: map[string]json.RawMessage{"index": number, "num_shards": count}}
	split := core.StepSpec{Op: "split_by_rank", Arguments: map[string]json.RawMessage{"rank": number, "world_size": count, "even": []byte("false")}}
	share, err := h.place(whole, &splitChain{step: split})
	if err != nil {
		return nil, "", err
	}
	return share.Retain(), h.warning, nil
}

// place returns what c keeps of n. A step that feeds several others stays one step.
func (h *shareBuilder) place(n *core.Node, c *splitChain) (placed *core.Node, err error) {
	if placed = h.placed[placement{n, c}]; placed != nil {
		return placed, nil
	}
	switch op, split := n.OriginalSpec().Op, n.Traits.Split; {
	case n.Indexed || len(n.Inputs) == 0:
		placed, err = h.splitAfter(n, c)
	case split == traits.SplitAlong:
		placed, err = h.place(n.Inputs[0], &splitChain{n.OriginalSpec(), n, c, op})
	case split == traits.SplitAnywhere, split == traits.SplitBefore && c.cause == "":
		h.warning = cmp.Or(h.warning, skewedRepeat(n))
		placed, err = h.splitBefore(n, c)
	case split == traits.SplitAligned && !c.splitsByRank():
		aligned := c.endingIn(h.stride)
		aligned.cause = op
		placed, err = h.splitBefore(n, aligned)
	default:
		placed, err = h.splitAfter(n, c)
	}
	h.placed[placement{n, c}] = placed
	return placed, err
}

func (h *shareBuilder) splitBefore(n *core.Node, c *splitChain) (_ *core.Node, err error) {
	inputs := make([]*core.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		if inputs[i], err = h.place(input, c); err != nil {
			return nil, err
		}
	}
	step := n.OriginalSpec()
	if restater, ok := n.Op.(Restater); ok {
		step.Arguments = restater.Arguments()
	}
	return h.make(step, n, inputs...)
}

func (h *shareBuilder) splitAfter(n *core.Node, c *splitChain) (_ *core.Node, err error) {
	if h.warning == "" && !n.Indexed {
		h.warning = repeatedWork(n, c)
	}
	for ; c != nil && err == nil; c = c.then {
		n, err = h.make(c.step, c.original, n)
	}
	return n, err
}

func (h *shareBuilder) make(step core.StepSpec, original *core.Node, inputs ...*core.Node) (*core.Node, error) {
	n, err := h.build(step, inputs...)
	if err != nil {
		return nil, err
	}
	if h.made = append(h.made, n); original != nil {
		n.StandInFor(original)
	}
	return n, nil
}

// repeatedWork returns the warning for a split that can go no earlier than after n, or nothing.
func repeatedWork(n *core.Node, c *splitChain) string {
	steps, op := n.Steps(), n.OriginalSpec().Op
	i := slices.IndexFunc(steps, func(step *core.Node) bool { return step.Traits.Costly })
	switch {
	case i < 0:
		return ""
	case len(n.Inputs) == 0:
		return fmt.Sprintf("on_ray(): every actor runs all of %s and keeps only its share, so the generator must yield the "+
			"same in each. To share its work, start from range() or list_files(), and call it in flat_map().", n.Name)
	case n.Traits.Costly && n.Traits.Split == traits.SplitAfter: // No earlier place would spare its own work.
		return fmt.Sprintf("on_ray(): every actor runs %s on the whole input, because %s() needs all the elements in order. "+
			"Move %s() after on_ray().", steps[i].Name, op, op)
	case n.Traits.Split == traits.SplitBefore:
		op = cmp.Or(c.cause, op)
	}
	return fmt.Sprintf("on_ray(): every actor runs %s on the whole input, because %s() depends on the place of each element. "+
		"Move %s() after on_ray(), or straight after the source.", steps[i].Name, op, op)
}

// skewedRepeat returns the warning for an endless repeat of shares that may differ widely in size, or
// nothing. A shuffle before the split deals them anew in each pass, which evens them out.
func skewedRepeat(n *core.Node) string {
	if n.Traits.Flow != traits.Repeat || n.Length != core.Infinite {
		return ""
	}
	for _, step := range n.Steps() {
		if step.Traits.Flow == traits.Nested && !slices.ContainsFunc(step.Steps(), permutes) {
			return fmt.Sprintf("on_ray(): each actor repeats its own share of %s, and they take turns, so the elements of a "+
				"small share come more often. Move repeat() after on_ray(), or shuffle the source.", step.Name)
		}
	}
	return ""
}

// permutes reports whether a step puts a source in another order before any split.
func permutes(n *core.Node) bool { return n.Draws() && (len(n.Inputs) == 0 || n.Indexed) }
