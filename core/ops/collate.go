package ops

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/random"
)

// Collate is the last step of a loader that has a collate function. The function is given each batch,
// whose members may differ in shape, with random words that depend on the seed, the epoch and the
// batch's key alone. The host keeps the result, which may be any object, and answers with a number
// that stands for it.
//
// It has no identity and its position is its input's, so a state serves the dataset with or without it.
type Collate struct {
	Function *Function `json:"function"`

	rewritten *core.Node
}

const collateNeedsBatches = "the function takes the elements of a batch, but the dataset is not batched. Add .batch(n)"

// Describe implements core.Op.
func (c *Collate) Describe(n *core.Node) error {
	if n.Depth == 0 && !n.CallsHost { // Otherwise only a run can tell.
		return errors.New(collateNeedsBatches)
	}
	if err := c.Function.describe(n); err != nil {
		return err
	}
	n.Identity, n.Element = "", nil
	c.rewritten = withAnyShapes(n.Inputs[0])
	n.Inputs[0] = c.rewritten
	return nil
}

// withAnyShapes returns a new reference to a dataset that is n, but whose last batch step takes members
// of any shape, provided that no later step looks into them.
func withAnyShapes(n *core.Node) *core.Node {
	switch op := n.Op.(type) {
	case *Batch:
		loose := *op
		loose.anyShapes = true
		return n.Rewritten(&loose, n.Element, n.Inputs...)
	case valueBlind:
		input := withAnyShapes(n.Inputs[0])
		defer input.Release()
		if input != n.Inputs[0] {
			return n.Rewritten(n.Op, n.Element, input)
		}
	}
	return n.Retain()
}

// Free implements core.Freer.
func (c *Collate) Free() { c.rewritten.Release() }

// Open implements core.Op.
func (c *Collate) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := openArguments(s, at)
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
	callers, seed := newWorkerPool(s, c.Function, nil, false), random.HashAll(s.Seed, random.HashText("collate"), s.Epoch)
	callers.seed = &seed
	return callers.apply(batches, s.Ahead, false,
		func(batch *core.Chunk, number column.Column, emit core.Emit) { emit(batch.With(number)) }), nil
}
