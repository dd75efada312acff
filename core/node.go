package core

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"headrace/core/tune"
)

// An Op is a source or an operator with its arguments.
type Op interface {
	// Describe checks the arguments, and turns n's properties from those of its input into its own.
	// It is called once. Its errors are plan errors, unless they have a Kind.
	Describe(n *Node) error

	// Open starts the step at a position that one of its marks gave.
	Open(s *Scope, at *Position) (Stream, error)
}

// A Joiner is an Op that takes any number of inputs. Any other takes one, or none if it is a source.
type Joiner interface{ Joins() }

// An Op that keeps something between runs is a Freer, and is told when its last node goes.
type Freer interface{ Free() }

// A Node is an immutable dataset: one step, and the datasets that feed it.
type Node struct {
	Op     Op
	Inputs []*Node
	Properties

	Name       string   // For statistics and errors, such as map(tokenize).
	Identity   string   // What a state checks. Empty if the step cannot change the output.
	Listing    *Listing // Of a source of files. A state checks it too.
	Warnings   []string // About this step alone.
	ClassNames []string // Of a source that numbers classes.
	SeedsHost  bool     // The step seeds the global generators of its function's processes.
	Spec       StepSpec // Read it with OriginalSpec.

	original    *Node // The step in the plan that this one is, or stands in for. It is not retained.
	firstRandom int
	refs        atomic.Int32
	history     tune.History // What the tuner has learnt of this step, for its next run.
}

// NewNode adds a step to its inputs, which it retains.
func NewNode(name string, op Op, inputs ...*Node) (*Node, error) {
	n := &Node{Op: op, Inputs: inputs, Name: name, Identity: name, Properties: Properties{Length: UnknownLength}}
	if len(inputs) > 0 {
		n.Properties = inputs[0].Properties
		for _, other := range inputs[1:] {
			n.join(&other.Properties)
		}
	} else {
		n.DefaultSeed = rand.Int64N(1 << 53) // 53 bits survive any JSON library.
	}
	if _, ok := op.(Indexer); !ok {
		n.Indexed = false
	}
	n.original, n.firstRandom = n, n.RandomSteps
	if err := op.Describe(n); err != nil {
		e := *AsError(err, PlanError)
		e.Message = name + ": " + e.Message
		return nil, &e
	}
	for _, input := range inputs {
		input.Retain()
	}
	return n.Retain(), nil
}

// Draws reports whether this step itself is random.
func (n *Node) Draws() bool { return n.RandomSteps > n.firstRandom }

// Identify adds the arguments that shape the output to the step's identity.
func (n *Node) Identify(format string, args ...any) {
	n.Identity += "(" + fmt.Sprintf(format, args...) + ")"
}

// Warn adds a warning.
func (n *Node) Warn(format string, args ...any) {
	n.Warnings = append(n.Warnings, fmt.Sprintf(format, args...))
}

// Retain returns another reference.
func (n *Node) Retain() *Node {
	n.refs.Add(1)
	return n
}

// tryRetain takes another reference, unless the last has gone.
func (n *Node) tryRetain() bool {
	for refs := n.refs.Load(); refs > 0; refs = n.refs.Load() {
		if n.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

// Release drops a reference.
func (n *Node) Release() {
	if n.refs.Add(-1) > 0 {
		return
	}
	if f, ok := n.Op.(Freer); ok {
		f.Free()
	}
	for _, input := range n.Inputs {
		input.Release()
	}
}

// Steps lists the nodes that make up n, each after its inputs, and once however often it is used.
func (n *Node) Steps() (steps []*Node) {
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(step *Node) {
		if seen[step] {
			return
		}
		seen[step] = true
		for _, input := range step.Inputs {
			visit(input)
		}
		steps = append(steps, step)
	}
	visit(n)
	return steps
}

// Wiring returns the number of each input among the steps that shape n's output. A Joiner's
// identity includes it, since a list of steps does not tell zip(a, b, a) from zip(a, b, b).
func (n *Node) Wiring() []int {
	numbers := map[*Node]int{}
	for i, step := range shapingSteps(n) {
		numbers[step] = i + 1
	}
	wiring := make([]int, len(n.Inputs))
	for i, input := range n.Inputs {
		for input.Identity == "" {
			input = input.Inputs[0]
		}
		wiring[i] = numbers[input]
	}
	return wiring
}
