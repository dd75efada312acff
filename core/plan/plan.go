// Package plan turns a plan's JSON into a checked dataset:
//
//	{"version": 1, "steps": [{"op": "range", "stop": 10}, {"op": "batch", "n": 4}]}
package plan

import (
	"bytes"
	"encoding/json"
	"errors"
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
	arguments, err := json.Marshal(step)
	if err != nil {
		return nil, err
	}

	known, inputs, role := operators, []*core.Node{input}, "an operator"
	if input == nil {
		known, inputs, role = sources, nil, "a source"
	}
	if name == "dataset" && input == nil {
		var reference struct {
			Handle uint64 `json:"handle"`
		}
		if err := DecodeStrictly(arguments, &reference); err != nil {
			return nil, fmt.Errorf("dataset: %w", err)
		}
		return resolve(reference.Handle)
	}
	if known[name] == nil {
		return nil, fmt.Errorf("%q is not %s; use one of %s", name, role, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	op := known[name]()
	if err := DecodeStrictly(arguments, op); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return core.NewNode(name, op, inputs...)
}

// DecodeStrictly reads one JSON value, refuses unknown fields, and words its errors for users.
func DecodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	wrong := (*json.UnmarshalTypeError)(nil)
	switch {
	case errors.As(err, &wrong):
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("%s is a %s; it must be %s", field, wrong.Value, expected(wrong.Type.Kind().String()))
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case decoder.More():
		return errors.New("more text follows the JSON")
	}
	return nil
}

func expected(goKind string) string {
	switch {
	case strings.Contains(goKind, "int"):
		return "a whole number that fits 64 bits"
	case goKind == "slice":
		return "a list"
	case goKind == "struct" || goKind == "map":
		return "an object"
	}
	return "a " + goKind
}
