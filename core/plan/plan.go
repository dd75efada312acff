// Package plan turns a plan's JSON into a checked dataset:
//
//	{"version": 1, "steps": [{"op": "range", "stop": 10}, {"op": "batch", "n": 4}]}
//
// An operator takes the step before it, unless its "inputs" lists the "id" of earlier steps. The
// last step is the dataset. docs/internals/plans.md is the specification.
package plan

import (
	"encoding/json"
	"fmt"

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
	o, err := readOutline(text)
	if err != nil {
		return nil, err
	}
	var nodes []*core.Node
	defer func() {
		for _, node := range nodes {
			node.Release()
		}
	}()
	for _, step := range o.steps {
		var node *core.Node
		if step.op == nil {
			node, err = referredTo(step, resolve)
		} else if node, err = build(step, nodes); err == nil && o.defaultSeed != nil {
			node.DefaultSeed = *o.defaultSeed
		}
		if err != nil {
			return nil, core.AsError(err, core.PlanError)
		}
		nodes = append(nodes, node)
	}
	return nodes[len(nodes)-1].Retain(), nil
}

func referredTo(step linkedStep, resolve Resolver) (*core.Node, error) {
	var reference struct {
		Handle uint64 `json:"handle" plan:"required"`
	}
	if err := decodeArguments(step.Arguments, &reference); err != nil {
		return nil, fmt.Errorf("dataset: %w", err)
	}
	return resolve(reference.Handle)
}

func build(step linkedStep, earlier []*core.Node) (_ *core.Node, err error) {
	if completer, ok := step.op.(Completer); ok {
		err = completer.Complete(step.Arguments)
	}
	if err == nil {
		err = decodeArguments(step.Arguments, step.op)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", step.Op, err)
	}
	var inputs []*core.Node
	for _, input := range step.inputs {
		inputs = append(inputs, earlier[input])
	}
	node, err := core.NewNode(step.Op, step.op, inputs...)
	if err != nil {
		return nil, err
	}
	rewrite.FollowRanks(node)
	node.Spec = step.StepSpec
	return node, nil
}
