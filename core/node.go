package core

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"headrace/arrowio/column"
)

// An Op is a source or an operator with its arguments.
type Op interface {
	// Describe checks the arguments, and turns n's facts from those of its input into its own.
	// It is called once. Its errors are plan errors, unless they have a Kind.
	Describe(n *Node) error

	// Open starts the step at a position that one of its marks gave.
	Open(s *Scope, at *Position) (Stream, error)
}

// An Op that keeps something between runs is a Freer, and is told when its last node goes.
type Freer interface{ Free() }

// Lengths that are not a count.
const (
	UnknownLength = -1
	Infinite      = -2
)

// Facts are what is known about a dataset without running it.
type Facts struct {
	Element *column.Type // With its batch dimensions. nil until a function has returned.
	Depth   int          // How many of the leading dimensions batch steps made.
	Length  int64
	Options Options

	DefaultSeed int64 // Drawn with the source, for when Options has none.

	Indexed   bool // The step reads rows by number, so it is an Indexer.
	CallsHost bool // Some step calls a function of the host's.

	RandomSteps   int    // How many steps so far may depend on seed and epoch.
	Random        bool   // One of them surely does; interleave only may.
	RandomOrder   bool   // The order changes from epoch to epoch.
	UnseededOrder bool   // The order depends on the pipeline's seed.
	ShardedOrder  bool   // A changing order is sharded, so all shards must agree on the epoch.
	NeedsSeed     string // Why the pipeline's seed must be given, if it must.
	Shard         uint64 // A hash of the shard indices so far.
	Cuts          *Cuts  // How the latest changing order has been cut.
}

// Cuts records whether take and skip have been applied to one changing order.
type Cuts struct{ Taken, Skipped atomic.Bool }

// Example returns the type beneath the batch dimensions, or nil if it is not known.
func (f *Facts) Example() *column.Type {
	t := f.Element
	for d := 0; d < f.Depth && t != nil; d++ {
		t, _ = column.UnstackedType(t)
	}
	return t
}

// A Node is an immutable dataset: one step, and the datasets that feed it.
type Node struct {
	Op     Op
	Inputs []*Node
	Facts

	Name       string   // For statistics and errors, such as map(tokenize).
	Identity   string   // What a state checks. Empty if the step cannot change the output.
	Warnings   []string // About this step alone.
	ClassNames []string // Of a source that numbers classes.

	firstRandom int
	refs        atomic.Int32
}

// NewNode adds a step to its inputs, which it retains.
func NewNode(name string, op Op, inputs ...*Node) (*Node, error) {
	n := &Node{Op: op, Inputs: inputs, Name: name, Identity: name, Facts: Facts{Length: UnknownLength}}
	if len(inputs) > 0 {
		n.Facts = inputs[0].Facts
	} else {
		n.DefaultSeed = rand.Int64N(1 << 53) // 53 bits survive any JSON library.
	}
	if _, ok := op.(Indexer); !ok {
		n.Indexed = false
	}
	n.firstRandom = n.RandomSteps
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

// Steps lists the nodes that make up n, each after its inputs.
func (n *Node) Steps() (steps []*Node) {
	for _, input := range n.Inputs {
		steps = append(steps, input.Steps()...)
	}
	return append(steps, n)
}

// Options cover a whole pipeline. A nil field was not given.
type Options struct {
	Seed        *int64 `json:"seed"`
	Threads     *int   `json:"threads"`
	MemoryLimit *int64 `json:"memory_limit"`
	Optimize    *bool  `json:"optimize"`
}
