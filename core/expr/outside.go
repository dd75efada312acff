package expr

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/rooted"
)

// This file has what an expression can need of the step that runs it: files, a way to warn, and a look at the data.

// Outside is what a step lends to the kernels of one Run.
type Outside struct {
	Files FileReader           // nil unless the tree has Roots.
	Warn  func(message string) // Tells the user, once for each message.
}

// A FileReader reads files for one job. It is the step's, since only that knows how to wait and when to give up.
type FileReader interface {
	// ReadFiles returns the bytes of the file that each row names, or a column.RowError for the first bad one.
	ReadFiles(a *mem.Account, root *rooted.Root, limit storage.Limit, names *column.Column) (column.Column, error)
}

// A FileOp is an Op whose kernel uses its Run's Files.
type FileOp interface {
	// FileRoot returns the folder that it reads in.
	FileRoot() *rooted.Root
}

// Roots returns the folder of each of the expressions that read files.
func (t *Tree) Roots() (roots []*rooted.Root) {
	for _, n := range t.nodes {
		if op, ok := n.Op.(FileOp); ok {
			roots = append(roots, op.FileRoot())
		}
	}
	return roots
}

// A Learner is an Op of one operand that may have to see a value before it knows its result's type. What it learns must
// never change a result: a later value that would have taught it otherwise is a PlanError.
type Learner interface {
	// Learns reports whether its arguments leave the type open.
	Learns() bool
	// Learned reports whether it can be compiled.
	Learned() bool
	// Learn looks at the first of its operand's values, which it may blame. It is safe for concurrent use.
	Learn(values *column.Column) error
}

// TypedByData reports whether the type of the tree's result is known only once it has seen an element.
func (t *Tree) TypedByData() bool {
	return slices.ContainsFunc(t.nodes, func(n *Node) bool {
		op, ok := n.Op.(Learner)
		return ok && op.Learns()
	})
}

// NextLearner returns the first expression that cannot be compiled yet, and the tree of its operand, which can. They
// are nil if there is none.
func (t *Tree) NextLearner() (Learner, *Tree) {
	for _, n := range t.nodes {
		if op, ok := n.Op.(Learner); ok && !op.Learned() {
			return op, &Tree{root: n.Operands[0], nodes: t.nodes}
		}
	}
	return nil, nil
}
