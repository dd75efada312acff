package batch

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Collate is the last step of a loader that has a collate function. The function is given each batch,
// whose members may differ in shape, with random words that depend on the seed, the epoch and the
// batch's key alone. The host keeps the result, which may be any object, and answers with a number
// that stands for it.
//
// It has no identity and its position is its input's, so a state serves the dataset with or without it.
type Collate struct {
	Function *hostfn.Function `json:"function"`
}

const collateNeedsBatches = "the function takes the elements of a batch, but the dataset is not batched. Add .batch(n)"

// Traits implements core.Op.
func (*Collate) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Ranks: traits.InLockstep, Code: traits.Code{Function: traits.Objects, Costly: true}}
}

// Describe implements core.Op.
func (c *Collate) Describe(n *core.Node) error {
	if n.Depth == 0 && !n.CallsHost { // Otherwise only a run can tell.
		return errors.New(collateNeedsBatches)
	}
	if err := c.Function.Describe(n); err != nil {
		return err
	}
	n.Identity, n.Element = "", nil
	n.ReplaceInput(rewrite.WithAnyShapes(n.Inputs[0]))
	return nil
}

// Open implements core.Op.
func (c *Collate) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := ops.OpenAhead(s, at)
	if err != nil {
		return nil, err
	}
	batches := core.Each(input, func(batch *core.Chunk, emit core.Emit) error {
		if !batch.Whole() {
			batch.Release()
			return core.Errorf(core.PlanError, "%s: %s", s.Node.Name, collateNeedsBatches)
		}
		// The result is taken to be as large as the batch, so that no buffer holds too many.
		batch.HostBytes = batch.Size()
		emit(batch)
		return nil
	})
	callers, seed := hostfn.NewWorkerPool(s, c.Function, nil, false), random.HashAll(s.Seed, random.HashText("collate"), s.Epoch)
	callers.Seed = &seed
	return callers.Apply(batches, s.Ahead, false,
		func(batch *core.Chunk, number column.Column, emit core.Emit) error {
			emit(batch.With(number))
			return nil
		}), nil
}
