// Package plan turns a plan's JSON into a checked dataset:
//
//	{"version": 1, "steps": [{"op": "range", "stop": 10}, {"op": "batch", "n": 4}]}
//
// An operator takes the step before it, unless its "inputs" lists the "id" of earlier steps. The
// last step is the dataset. docs/plans.md is the specification.
package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headrace/core"
	"headrace/core/rewrite"
)

// Version is the newest version of the plan format.
const Version = 1

// A Resolver returns a new reference to the dataset that a handle in a plan stands for.
type Resolver func(handle uint64) (*core.Node, error)

// A Completer is an Op that takes some of its arguments from the environment. They become part of
// the step's spec, and so of a cache's fingerprint.
type Completer interface {
	Complete(arguments map[string]json.RawMessage) error
}

// Parse builds the dataset that a plan describes.
func Parse(text []byte, resolve Resolver) (*core.Node, error) {
	var plan struct {
		Version     int                          `json:"version"`
		DefaultSeed *int64                       `json:"default_seed"`
		Steps       []map[string]json.RawMessage `json:"steps"`
	}
	err := DecodeStrictly(text, &plan)
	switch {
	case plan.Version > Version:
		err = fmt.Errorf("it has format version %d, and this release reads up to %d. Upgrade Headrace", plan.Version, Version)
	case err == nil && (plan.Version < 1 || len(plan.Steps) == 0):
		err = fmt.Errorf(`it needs "version": %d, and "steps" that begin with a source`, Version)
	}
	if err != nil {
		return nil, core.Errorf(core.PlanError, "the plan is not valid: %s", err)
	}

	b := builder{resolve: resolve, seed: plan.DefaultSeed, named: map[string]int{}}
	defer b.release()
	for _, step := range plan.Steps {
		if err := b.add(step); err != nil {
			return nil, core.AsError(err, core.PlanError)
		}
	}
	last := len(b.steps) - 1
	if unused := slices.Index(b.used[:last], false); unused >= 0 {
		return nil, core.Errorf(core.PlanError, `step %d, %s, leads nowhere. Give it an "id" and list that in a `+
			`later step's "inputs", or remove it`, unused+1, b.steps[unused].Name)
	}
	return b.steps[last].Retain(), nil
}

// A builder holds a reference to each step so far.
type builder struct {
	resolve Resolver
	seed    *int64
	steps   []*core.Node
	used    []bool
	named   map[string]int
}

// A header is the part of a step that is not its arguments.
type header struct {
	Op     string   `json:"op" plan:"required"`
	ID     *string  `json:"id"`
	Inputs []string `json:"inputs"`
}

// cutHeader leaves only the arguments in step.
func cutHeader(step map[string]json.RawMessage) (h header, err error) {
	fields := map[string]json.RawMessage{}
	for _, name := range []string{"op", "id", "inputs"} {
		fields[name] = step[name]
		delete(step, name)
	}
	err = decodeArguments(fields, &h)
	return h, err
}

func (b *builder) add(step map[string]json.RawMessage) error {
	h, err := cutHeader(step)
	if err != nil {
		return fmt.Errorf("step %d: %w", len(b.steps)+1, err)
	}
	node, err := b.build(h, step)
	if err != nil {
		return err
	}
	b.steps, b.used = append(b.steps, node), append(b.used, false)
	if h.ID != nil {
		if _, taken := b.named[*h.ID]; taken {
			return fmt.Errorf("two steps have the id %q; give each its own", *h.ID)
		}
		b.named[*h.ID] = len(b.steps) - 1
	}
	return nil
}

func (b *builder) build(h header, arguments map[string]json.RawMessage) (*core.Node, error) {
	if h.Op == "dataset" && h.Inputs == nil {
		var reference struct {
			Handle uint64 `json:"handle" plan:"required"`
		}
		if err := decodeArguments(arguments, &reference); err != nil {
			return nil, fmt.Errorf("dataset: %w", err)
		}
		return b.resolve(reference.Handle)
	}

	known, role := operators, "an operator"
	if h.Inputs == nil && (sources[h.Op] != nil || len(b.steps) == 0) {
		known, role = sources, "a source"
	}
	if known[h.Op] == nil {
		return nil, fmt.Errorf("%q is not %s; use one of %s", h.Op, role, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	op := known[h.Op]()
	inputs, err := b.inputsOf(h, op)
	if completer, ok := op.(Completer); ok && err == nil {
		err = completer.Complete(arguments)
	}
	if err == nil {
		err = decodeArguments(arguments, op)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Op, err)
	}
	node, err := core.NewNode(h.Op, op, inputs...)
	if err != nil {
		return nil, err
	}
	rewrite.FollowRanks(node)
	if node.Spec = (core.StepSpec{Op: h.Op, Arguments: arguments}); b.seed != nil {
		node.DefaultSeed = *b.seed
	}
	return node, nil
}

// inputsOf returns the steps that a header names or, if it names none, the step before an operator.
func (b *builder) inputsOf(h header, op core.Op) (inputs []*core.Node, _ error) {
	joins := op.Traits().Flow.Joins()
	switch {
	case sources[h.Op] != nil:
		return nil, nil
	case joins && len(h.Inputs) == 0:
		return nil, errors.New(`it has no datasets; list the id of each in "inputs"`)
	case h.Inputs == nil:
		return []*core.Node{b.use(len(b.steps) - 1)}, nil
	case !joins && len(h.Inputs) != 1:
		return nil, fmt.Errorf("it has %d inputs, and takes one", len(h.Inputs))
	}
	for _, id := range h.Inputs {
		step, ok := b.named[id]
		if !ok {
			return nil, fmt.Errorf("no earlier step has the id %q", id)
		}
		inputs = append(inputs, b.use(step))
	}
	return inputs, nil
}

func (b *builder) use(step int) *core.Node {
	b.used[step] = true
	return b.steps[step]
}

func (b *builder) release() {
	for _, step := range b.steps {
		step.Release()
	}
}
