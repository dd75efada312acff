// Package plan turns a plan's JSON into a checked dataset:
//
//	{"version": 1, "steps": [{"op": "range", "stop": 10}, {"op": "batch", "n": 4}]}
package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headrace/core"
)

// Version is the newest version of the plan format.
const Version = 1

// A Resolver returns a new reference to the dataset that a handle in a plan stands for.
type Resolver func(handle uint64) (*core.Node, error)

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

	var node *core.Node
	for _, step := range plan.Steps {
		input, isReference := node, step["handle"] != nil
		node, err = addStep(input, step, resolve)
		if input != nil {
			input.Release()
		}
		if err != nil {
			return nil, core.AsError(err, core.PlanError)
		}
		if plan.DefaultSeed != nil && (input != nil || !isReference) {
			node.DefaultSeed = *plan.DefaultSeed
		}
	}
	return node, nil
}

func addStep(input *core.Node, step map[string]json.RawMessage, resolve Resolver) (*core.Node, error) {
	var name string
	_ = json.Unmarshal(step["op"], &name) // Anything but a name is an unknown step.
	delete(step, "op")

	known, inputs, role := operators, []*core.Node{input}, "an operator"
	if input == nil {
		known, inputs, role = sources, nil, "a source"
	}
	if name == "dataset" && input == nil {
		var reference struct {
			Handle uint64 `json:"handle" plan:"required"`
		}
		if err := decodeArguments(step, &reference); err != nil {
			return nil, fmt.Errorf("dataset: %w", err)
		}
		return resolve(reference.Handle)
	}
	if known[name] == nil {
		return nil, fmt.Errorf("%q is not %s; use one of %s", name, role, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	op := known[name]()
	if err := decodeArguments(step, op); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return core.NewNode(name, op, inputs...)
}
