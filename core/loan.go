package core

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Borrower is a step that copies one list of numbers out of each element. An input that would
// copy the elements only to reorder them may lend it the lists where they lie instead.
type Borrower struct {
	From *Node // The borrower's own input. No other step may lend.

	// Lists returns the list in each of rows, or false if they must come as ordinary elements.
	// It is safe for concurrent use.
	Lists func(rows *column.Column) (column.Column, bool)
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
