package ops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"headrace/core"
)

// A Builder makes a step as a plan would.
type Builder func(step core.StepSpec, inputs ...*core.Node) (*core.Node, error)

// ActorShare is the part of its input that one of OnRay's actors runs. It lasts as long as the actor, and
// so does any cache in it. Its position is that of the steps which shareOf gives.
type ActorShare struct {
	Workers int     `json:"workers" plan:"required"`
	Number  int     `json:"index" plan:"required"`
	Build   Builder `json:"-"`

	whole, part *core.Node
}

// Describe implements core.Op.
func (h *ActorShare) Describe(n *core.Node) (err error) {
	if h.part, _, err = shareOf(n.Inputs[0], h.Number, h.Workers, h.Build); err != nil {
		return err
	}
	h.whole, n.Inputs[0], n.Length = n.Inputs[0], h.part, h.part.Length
	// Every actor has the consumer's seed and rank, and the consumer has checked both.
	n.NeedsSeed, n.Ranks = "", core.Ranks{}
	return nil
}

// Open implements core.Op.
func (*ActorShare) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return s.OpenInput(at)
}

// Free implements core.Freer.
func (h *ActorShare) Free() { h.part.Release() }

// Where the split goes decides every actor's elements, so saved states depend on these lists.
var (
	// These give one element for each, whatever its place. Any cut can go before them.
	oneToOneSteps = []string{"map", "random_map", "select", "prefetch", "with_options"}

	// These choose elements by their places alone, so they go along with the split, ahead of it.
	cuttingSteps = []string{"take", "skip", "shard", "split_by_rank"}

	// These can work on a share by itself, but move elements to other places.
	divisibleSteps = []string{
		"batch", "bucket_by_sequence_length", "cache", "concatenate", "filter", "flat_map", "ignore_errors",
		"interleave", "pack", "padded_batch", "repeat", "sample_from_datasets", "shuffle", "unbatch",
	}

	// The work that is worth sharing.
	costlySteps = []string{"map", "random_map", "filter", "flat_map", "interleave", "from_generator", "from_sequence"}
)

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
	return c.then != nil && (c.step.Op == "split_by_rank" || c.then.splitsByRank())
}

type placement struct {
	step *core.Node
	cut  *splitChain
}

// A shareBuilder builds one share. It holds a reference to each step that it makes.
type shareBuilder struct {
	build   Builder
	stride  core.StepSpec // The split that keeps the inputs of a zip in line.
	placed  map[placement]*core.Node
	made    []*core.Node
	warning string
}

// shareOf returns a dataset with a split put in as early as it can go, so that the shares between them
// do the work once. The warning names any work that every share must repeat, or a skew between them.
func shareOf(whole *core.Node, index, workers int, build Builder) (_ *core.Node, warning string, _ error) {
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
	switch op := n.OriginalSpec().Op; {
	case n.Indexed || len(n.Inputs) == 0:
		placed, err = h.cutAfter(n, c)
	case slices.Contains(cuttingSteps, op):
		placed, err = h.place(n.Inputs[0], &splitChain{n.OriginalSpec(), n, c, op})
	case slices.Contains(oneToOneSteps, op), slices.Contains(divisibleSteps, op) && c.cause == "":
		h.warning = cmp.Or(h.warning, skewedRepeat(n))
		placed, err = h.cutBefore(n, c)
	case op == "zip" && !c.splitsByRank():
		aligned := c.endingIn(h.stride)
		aligned.cause = op
		placed, err = h.cutBefore(n, aligned)
	default:
		placed, err = h.cutAfter(n, c)
	}
	h.placed[placement{n, c}] = placed
	return placed, err
}

func (h *shareBuilder) cutBefore(n *core.Node, c *splitChain) (_ *core.Node, err error) {
	inputs := make([]*core.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		if inputs[i], err = h.place(input, c); err != nil {
			return nil, err
		}
	}
	step := n.OriginalSpec()
	if narrowed, ok := n.Op.(*Select); ok { // A later select may have left it fewer names than were written.
		names, _ := json.Marshal(narrowed.Names)
		step.Arguments = map[string]json.RawMessage{"names": names}
	}
	return h.make(step, n, inputs...)
}

func (h *shareBuilder) cutAfter(n *core.Node, c *splitChain) (_ *core.Node, err error) {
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

// repeatedWork returns the warning for a cut that can go no earlier than after n, or nothing.
func repeatedWork(n *core.Node, c *splitChain) string {
	steps, op := n.Steps(), n.OriginalSpec().Op
	i := slices.IndexFunc(steps, func(step *core.Node) bool { return slices.Contains(costlySteps, step.OriginalSpec().Op) })
	switch {
	case i < 0:
		return ""
	case len(n.Inputs) == 0:
		return fmt.Sprintf("on_ray(): every actor runs all of %s and keeps only its share, so the generator must yield the "+
			"same in each. To share its work, start from range() or list_files(), and call it in flat_map().", n.Name)
	case slices.Contains(divisibleSteps, op):
		op = cmp.Or(c.cause, op)
	}
	return fmt.Sprintf("on_ray(): every actor runs %s on the whole input, because %s() depends on the place of each element. "+
		"Move %s() after on_ray(), or straight after the source.", steps[i].Name, op, op)
}

// skewedRepeat returns the warning for an endless repeat of shares that may differ widely in size, or
// nothing. A shuffle before the split deals them anew in each pass, which evens them out.
func skewedRepeat(n *core.Node) string {
	if _, repeats := n.Op.(*Repeat); !repeats || n.Length != core.Infinite {
		return ""
	}
	for _, step := range n.Steps() {
		op := step.OriginalSpec().Op
		if (op == "interleave" || op == "flat_map") && !slices.ContainsFunc(step.Steps(), permutes) {
			return fmt.Sprintf("on_ray(): each actor repeats its own share of %s, and they take turns, so the elements of a "+
				"small share come more often. Move repeat() after on_ray(), or shuffle the source.", step.Name)
		}
	}
	return ""
}

// permutes reports whether a step puts a source in another order before any split.
func permutes(n *core.Node) bool {
	if files, ok := n.Op.(*ListFiles); ok {
		return files.shuffles()
	} else if reader, ok := n.Op.(interface{ reader() *Files }); ok {
		return reader.reader().Shuffle
	}
	_, shuffles := n.Op.(*Shuffle)
	return shuffles && n.Indexed
}
