package core

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"headrace/arrowio/storage/rooted"
	"headrace/core/state"
	"headrace/core/traits"
	"headrace/core/tune"
)

// An Op is a source or an operator with its arguments.
type Op interface {
	// Traits says what kind of step it is. It is called once, before Describe.
	Traits() traits.Set

	// Describe checks the arguments, and turns n's properties from those of its input into its own.
	// It is called once. Its errors are plan errors, unless they have a Kind.
	Describe(n *Node) error

	// Open starts the step at a position that one of its marks gave.
	Open(s *Scope, at *Position) (Stream, error)
}

// An Op that keeps something between runs is a Freer, and is told when its last node goes.
type Freer interface{ Free() }

// A Node is an immutable dataset: one step, and the datasets that feed it.
type Node struct {
	Op     Op
	Traits traits.Set
	Inputs []*Node
	Properties

	Name       string           // For statistics and errors, such as map(tokenize).
	Identity   string           // What a state checks. Empty if the step cannot change the output.
	Adjustable state.Adjustable // The argument in Identity that may change on resume, if any.
	Handovers  []Handover       // Only in an earlierPlan.
	Listing    *state.Listing   // Of a source of files. A state checks it too.
	Roots      []*rooted.Root   // The folders in which the step reads the files that its elements name.
	Warnings   []string         // About this step alone.
	ClassNames []string         // Of a source that numbers classes.
	SeedsHost  bool             // The step seeds the global generators of its function's processes.
	UsesModels bool             // Its expressions load models, which Identity knows by their contents.
	Spec       StepSpec         // Read it with OriginalSpec.

	original    *Node // The step in the plan that this one is, or stands in for. It is not retained.
	firstRandom int
	unseeded    bool
	replacement *Node // The input that Describe has put in, until NewNode has retained it.
	refs        atomic.Int32
	history     tune.History // What the tuner has learnt of this step, for its next run.
}

// NewNode adds a step to its inputs, which it retains.
func NewNode(name string, op Op, inputs ...*Node) (*Node, error) {
	n := &Node{Op: op, Traits: op.Traits(), Inputs: inputs, Name: name, Identity: name, Properties: Properties{Length: UnknownLength}}
	if len(inputs) > 0 {
		n.Properties = inputs[0].Properties
		for _, other := range inputs[1:] {
			n.join(&other.Properties)
		}
	} else {
		n.DefaultSeed = rand.Int64N(1 << 53) // 53 bits survive any JSON library.
	}
	n.Indexed = n.Indexed && (n.Traits.Index == traits.Renumbers || n.Traits.Index == traits.WrapsFetch && !n.CallsHost)
	if n.Traits.Flow == traits.PassThrough {
		n.Identity = ""
	}
	n.joinLanes()
	n.original, n.firstRandom = n, n.RandomSteps
	defer func() {
		if n.replacement != nil {
			n.replacement.Release()
		}
	}()
	if err := op.Describe(n); err != nil {
		e := *AsError(err, PlanError)
		e.Message = name + ": " + e.Message
		return nil, &e
	}
	for _, input := range n.Inputs {
		input.Retain()
	}
	return n.Retain(), nil
}

// ReplaceInput lets Describe put a rewritten dataset in the place of the step's one input, and takes over
// the reference. Other datasets that build on the first input are not affected. nil changes nothing.
func (n *Node) ReplaceInput(input *Node) {
	if input != nil {
		n.Inputs, n.replacement = []*Node{input}, input
	}
}

// AddDraw records that the step draws random numbers, from a seed of its own or else from the pipeline's.
func (n *Node) AddDraw(seed *int64) {
	n.RandomSteps++
	n.Random, n.unseeded = true, n.unseeded || seed == nil
}

// DrawsUnseeded reports whether this step surely draws from the pipeline's seed.
func (n *Node) DrawsUnseeded() bool { return n.unseeded }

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

// Wiring returns the number of each input among the steps that shape n's output. A join's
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
