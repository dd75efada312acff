package core

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Borrower is a step that offers to take its input's elements in a cheaper form. The input may
// ignore the offer.
type Borrower struct {
	From *Node // The borrower's own input. No other step may lend.

	// Lists is set by a step that wants one list of numbers from each element, which an input that
	// only reorders them may lend where they lie. It returns the list in each of rows, or false if
	// they must come as ordinary elements. It is safe for concurrent use.
	Lists func(rows *column.Column) (column.Column, bool)

	// Promises is set by a step that takes a Promise for data.
	Promises *Promises

	// Fetches is set by a step that would do its work in the jobs of an input that is read by index.
	// That input calls it as it opens, and streams the index that it returns.
	Fetches func(input *Scope, index Index) Index
}

// Promises are the terms on which a Borrower takes them.
type Promises struct {
	Scope     *Scope // The borrower's. It may ask for columns until this ends.
	LeastRows int64  // A file of fewer is not worth keeping open.
}

// A Loan stands for a chunk's data, which then has no columns. Only a Borrower is given one.
type Loan struct {
	Lists [][]byte   // The items of each element's list.
	Lease mem.Buffer // Keeps them alive.
}

// Lent returns a chunk that takes over a loan and its tags.
func Lent(loan Loan, tags column.Column, mark Mark) *Chunk {
	return &Chunk{Data: column.Column{Type: noColumns, Len: len(loan.Lists)}, Tags: tags, Loan: &loan, Mark: mark}
}

var noColumns = column.StructOf(nil, false)

func (l *Loan) slice(i, j int) *Loan {
	if l == nil {
		return nil
	}
	return &Loan{l.Lists[i:j], l.Lease.Retain()}
}

func (l *Loan) size() (size int) {
	if l != nil {
		for _, list := range l.Lists {
			size += len(list)
		}
	}
	return size
}
