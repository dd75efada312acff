// Package expr compiles column expressions against the type of one example, and runs them over many examples at a
// time. It defines only columns, literals, tuples and dicts. Every other expression comes from a package that calls
// Register: numbers, lists and features beneath this one, and each kind of media.
//
// A plan's JSON is parsed into a Tree of Nodes. Compile turns each node into a Value, and the whole into a Program.
// Elementwise values stay unevaluated until something needs their column, and are then fused into one routine of
// package vector.
package expr

import "sync"

// A Definition is all that the engine knows of one expression.
type Definition struct {
	Name     string // Its "op" in a plan.
	Operands int    // How many it takes, or AnyNumber.

	// Op is a Func, or points to a struct of the named arguments that holds their defaults. Each node gets a copy.
	//
	// An argument is a field with a json tag. With the tag expr:"required" it has no default, and with expr:"neutral"
	// it cannot change a result, so a saved state does not depend on it. The struct embeds Draws if it is random.
	// States leave out the arguments that have their defaults: add an argument freely, but never change a default.
	Op Op

	// Fuses is set if Compile takes its operands as nodes, so that it can run several as one pass. It must then name
	// the expression at fault in its errors, and say in its type whether the result is a mask or audio.
	Fuses bool
	// Decodes is set if the operand is a file, and the result many times its size. Readers then send fewer at a time.
	Decodes bool
	// Reads says how deeply it looks into its operands.
	Reads Part
}

// AnyNumber is the Operands of an expression that takes a list of them.
const AnyNumber = -1

// A Part is the innermost part of a value that an expression reads.
type Part int

// Only an expression that stays outside the items is given JSON values, whose text is not their meaning.
const (
	Items Part = iota
	OuterAxis
	Nullness
)

// An Op is an expression with its named arguments.
type Op interface {
	// Compile checks the operands' types, and returns a value that has the result's type and its kernel. It is called
	// for each type of input, perhaps at once, so it must not change the Op. Its errors are for the user.
	Compile(c *Call) (*Value, error)
}

// A Checker is an Op whose arguments can be wrong whatever the input. Check is called once for each node, before any
// Compile, so it may also build tables that every program will share.
type Checker interface {
	Check(n *Node) error
}

// A UseChecker is an Op that can be wrong in how the rest of its tree uses it. CheckUse is called after Check.
type UseChecker interface {
	CheckUse(n *Node, t *Tree) error
}

// A Func is the Op of an expression that has no named arguments.
type Func func(operands []*Value) (*Value, error)

// Compile implements Op.
func (f Func) Compile(c *Call) (*Value, error) { return f(c.Operands) }

type definition struct {
	Definition
	arguments func() []argument // Found at the first use, which keeps reflection out of start-up.
}

var definitions = map[string]*definition{}

// Register adds expressions to the plan format. Call it from an init function.
func Register(all ...Definition) {
	for _, d := range all {
		if definitions[d.Name] != nil {
			panic("the expression " + d.Name + " is defined twice")
		}
		definitions[d.Name] = &definition{d, sync.OnceValue(func() []argument { return argumentsOf(d.Op) })}
	}
}
