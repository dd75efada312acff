package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headrace/core"
)

// An outline is a plan whose steps are known and linked. Their arguments are not checked yet, and no
// file has been opened.
type outline struct {
	defaultSeed *int64
	steps       []linkedStep
	named       map[string]int
}

type linkedStep struct {
	core.StepSpec
	op     core.Op // With its defaults. It is nil for a reference to an existing dataset.
	inputs []int   // Earlier steps.
	used   bool
}

// A document is a plan's JSON, with each step read as an S.
type document[S any] struct {
	Version     int    `json:"version"`
	DefaultSeed *int64 `json:"default_seed"`
	Steps       []S    `json:"steps"`
}

// Outline checks how a stored plan's steps are linked, for a host that builds them one at a time.
// hr_plan_outline specifies the result.
func Outline(text []byte) (map[string]any, error) {
	o, err := readOutline(text)
	if err != nil {
		return nil, err
	}
	var written document[json.RawMessage] // A map would lose the order of each step's arguments.
	if err := DecodeStrictly(text, &written); err != nil {
		return nil, err
	}
	steps := make([]map[string]any, len(o.steps))
	for i, step := range o.steps {
		if step.op == nil || step.Arguments["function"] != nil {
			return nil, core.Errorf(core.PlanError, "step %d, %s, refers to an object of another program. "+
				"A stored plan can hold only readers and expressions.", i+1, step.Op)
		}
		steps[i] = map[string]any{"step": written.Steps[i], "inputs": append([]int{}, step.inputs...), "takes_rank": step.op.Traits().ByRank}
	}
	return map[string]any{"default_seed": o.defaultSeed, "steps": steps}, nil
}

func readOutline(text []byte) (*outline, error) {
	var plan document[map[string]json.RawMessage]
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

	o := &outline{defaultSeed: plan.DefaultSeed, named: map[string]int{}}
	for _, step := range plan.Steps {
		if err := o.add(step); err != nil {
			return nil, core.AsError(err, core.PlanError)
		}
	}
	for i, step := range o.steps[:len(o.steps)-1] {
		if !step.used {
			return nil, core.Errorf(core.PlanError, `step %d, %s, leads nowhere. Give it an "id" and list that in a `+
				`later step's "inputs", or remove it`, i+1, step.Op)
		}
	}
	return o, nil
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

func (o *outline) add(fields map[string]json.RawMessage) error {
	h, err := cutHeader(fields)
	if err != nil {
		return fmt.Errorf("step %d: %w", len(o.steps)+1, err)
	}
	step := linkedStep{StepSpec: core.StepSpec{Op: h.Op, Arguments: fields}}
	if h.Op != "dataset" || h.Inputs != nil {
		if step.op, err = o.opOf(h); err != nil {
			return err
		}
		if step.inputs, err = o.inputsOf(h, step.op); err != nil {
			return fmt.Errorf("%s: %w", h.Op, err)
		}
	}
	for _, input := range step.inputs {
		o.steps[input].used = true
	}
	if h.ID != nil {
		if _, taken := o.named[*h.ID]; taken {
			return fmt.Errorf("two steps have the id %q; give each its own", *h.ID)
		}
		o.named[*h.ID] = len(o.steps)
	}
	o.steps = append(o.steps, step)
	return nil
}

func (o *outline) opOf(h header) (core.Op, error) {
	known, role := operators, "an operator"
	if h.Inputs == nil && (sources[h.Op] != nil || len(o.steps) == 0) {
		known, role = sources, "a source"
	}
	if known[h.Op] == nil {
		return nil, fmt.Errorf("%q is not %s; use one of %s", h.Op, role, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return known[h.Op](), nil
}

// inputsOf returns the steps that a header names or, if it names none, the step before an operator.
func (o *outline) inputsOf(h header, op core.Op) (inputs []int, _ error) {
	joins := op.Traits().Flow.Joins()
	switch {
	case sources[h.Op] != nil:
		return nil, nil
	case joins && len(h.Inputs) == 0:
		return nil, errors.New(`it has no datasets; list the id of each in "inputs"`)
	case h.Inputs == nil:
		return []int{len(o.steps) - 1}, nil
	case !joins && len(h.Inputs) != 1:
		return nil, fmt.Errorf("it has %d inputs, and takes one", len(h.Inputs))
	}
	for _, id := range h.Inputs {
		step, ok := o.named[id]
		if !ok {
			return nil, fmt.Errorf("no earlier step has the id %q", id)
		}
		inputs = append(inputs, step)
	}
	return inputs, nil
}
