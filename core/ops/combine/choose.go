package combine

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Choose takes each element from the input that the next element of its last input names. It ends with that
// input, or when the others have. Its position's counts are a 1 for each of the others that is known to have
// ended; then comes each input's.
type Choose struct {
	StopOnEmpty bool `json:"stop_on_empty_dataset"`
}

// Traits implements core.Op.
func (*Choose) Traits() traits.Set { return traits.Set{Flow: traits.Choose} }

// Describe implements core.Op.
func (o *Choose) Describe(n *core.Node) error {
	datasets, choices := n.Inputs[:len(n.Inputs)-1], n.Inputs[len(n.Inputs)-1]
	if len(datasets) == 0 {
		return errors.New("it has one input; give the datasets, and then the dataset of choices")
	} else if err := checkChoices(choices.Element); err != nil {
		return err
	}
	if n.Length = choices.Length; slices.ContainsFunc(datasets, func(d *core.Node) bool { return d.Length != core.Infinite }) {
		n.Length = core.UnknownLength
	}
	n.Identify("steps %v, stop_on_empty_dataset=%t", n.Wiring(), o.StopOnEmpty)
	return describeMergeOf(n, datasets)
}

func checkChoices(t *column.Type) error {
	if t != nil && !t.Kind.Integer() {
		return fmt.Errorf("the elements of choice_dataset are %s; each must be one integer, the number of a dataset", t)
	}
	return nil
}

// Open implements core.Op.
func (o *Choose) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	datasets := len(s.Node.Inputs) - 1
	p := &choosePass{Choose: o, scope: s, ended: make([]int64, datasets)}
	counts := make([]*int64, datasets)
	for i := range counts {
		counts[i] = &p.ended[i]
	}
	if err := at.Read(counts...); err != nil || slices.Max(p.ended) > 1 {
		return nil, core.ErrPosition
	}
	s.BatchRows = 0
	adapt := adapters(s)
	p.inputs, err = readInputs(s, at, func(input int) adapter {
		if input == datasets {
			return p.screenChoices
		}
		return adapt(input)
	})
	return ops.Produce(p.next, p.inputs.Close), err
}

type choosePass struct {
	*Choose
	scope  *core.Scope
	inputs joinedInputs
	ended  []int64 // Marks share it, so it is replaced rather than changed.
}

// screenChoices gives the choices as int64, and fails each that names no dataset.
func (p *choosePass) screenChoices(c *core.Chunk, emit core.Emit) error {
	if c = ops.Unbatched(p.scope, c, nil); c.Fault != nil {
		emit(c)
		return nil
	}
	return ops.Isolate(p.scope, c, emit, func(part *core.Chunk, _ int) error {
		if err := checkChoices(part.Data.Type); err != nil {
			return core.Errorf(core.PlanError, "%s: %s", p.scope.Node.Name, err)
		}
		choices, err := column.Convert(p.scope.Memory, &part.Data, column.Scalar(column.Int64))
		if err != nil {
			return err
		}
		defer choices.Release()
		for row, choice := range mem.View[int64](choices.Data)[:choices.Len] {
			if choices.IsNull(row) {
				return &column.RowError{Row: row, Reason: "is null, but choose_from_datasets needs the number of a dataset"}
			} else if choice < 0 || choice >= int64(len(p.ended)) {
				return &column.RowError{Row: row, Reason: fmt.Sprintf("is %d, but the datasets of choose_from_datasets are "+
					"numbered from 0 to %d", choice, len(p.ended)-1)}
			}
		}
		emit(part.With(choices.Retain()))
		return nil
	})
}

func (p *choosePass) next(emit core.Emit) error {
	if slices.Min(p.ended) == 1 {
		return io.EOF
	}
	chooser := p.inputs[len(p.ended)]
	head, first, err := chooser.Peek()
	if err != nil {
		return err
	} else if head.Fault != nil {
		failed, _ := chooser.Take(1)
		points, ended := p.inputs.points(), p.ended
		failed.Mark = func(int) *core.Position { return positionAt(points, ended) }
		emit(failed)
		return nil
	}
	choices := mem.View[int64](head.Data.Data)[first:head.Len()]
	input := choices[0]
	if p.ended[input] == 0 {
		if _, _, err := p.inputs[input].Peek(); err == nil {
			p.gather(choices, head.Mark.From(first), emit)
			return nil
		} else if p.StopOnEmpty || !errors.Is(err, io.EOF) {
			return err
		}
		p.ended = slices.Clone(p.ended)
		p.ended[input] = 1
	}
	chooser.Advance(1)
	return nil
}

// gather follows the first choice, and as many more as fall on elements that are in hand.
func (p *choosePass) gather(choices []int64, chosen core.Mark, emit core.Emit) {
	k, points, ended := len(p.ended), p.inputs.points(), p.ended
	heads, marks, next, ends := make([]*core.Chunk, k), make([]core.Mark, k), make([]int, k), make([]int, k)
	for i, input := range p.inputs[:k] {
		heads[i], _ = p.inputs[choices[0]].Buffered() // No pick names an input with nothing in hand.
		if head, used := input.Buffered(); head != nil {
			heads[i], marks[i], next[i], ends[i] = head, head.Mark, used, head.Len()
		}
	}
	var picks []column.Pick
	var places []int // Of each pick's choice.
	for place, input := range choices[:min(len(choices), mostDrawn)] {
		if next[input] < ends[input] {
			picks, places = append(picks, column.PickOf(int(input), next[input])), append(places, place)
			next[input]++
		} else if ended[input] == 0 {
			break
		}
	}
	core.Gather(p.scope.Memory, heads, picks, func(element int) *core.Position {
		reached := slices.Clone(points)
		for _, pick := range picks[:element+1] {
			reached[pick.Source()] = marks[pick.Source()].After(pick.Row())
		}
		reached[k] = chosen.After(places[element])
		return positionAt(reached, ended)
	}, emit)
	for i, input := range p.inputs[:k] {
		if _, used := input.Buffered(); next[i] > used {
			input.Advance(next[i] - used)
		}
	}
	p.inputs[k].Advance(places[len(places)-1] + 1)
}
