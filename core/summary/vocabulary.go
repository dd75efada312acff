package summary

import (
	"errors"
	"iter"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A vocabulary counts each distinct value of a column. It is all or nothing: past its limits it fails with errTooLarge,
// and whether it passes them does not depend on the order of the values.
type vocabulary interface {
	add(c *column.Column) error

	// sorted yields each value as JSON, with its count: the most frequent first, and equally frequent ones in ascending
	// order. Nothing can be added afterwards.
	sorted() iter.Seq2[[]byte, int64]

	release()
}

var errTooLarge = errors.New("the vocabulary is past its limits")

// ErrMemory is wrapped by the error of a vocabulary that was refused room.
var ErrMemory = errors.New("does not fit in memory")

// A budget is what one vocabulary may have, and has.
type budget struct {
	account    *mem.Account
	reserve    func(bytes int) bool
	reserved   int
	size, most int // Distinct values.
	table      mem.Buffer
}

const firstEntries = 64

func (b *budget) take(bytes int) error {
	if b.reserved += bytes; !b.reserve(bytes) {
		return ErrMemory
	}
	return nil
}

func (b *budget) release() {
	b.table.Release()
	b.reserve(-b.reserved)
}

// newTable returns n empty entries, and frees the earlier ones once moveTo has emptied them.
func newTable[E any](b *budget, n int, moveTo func([]E)) {
	table, entries := mem.Make[E](b.account, n)
	clear(entries)
	moveTo(entries)
	b.table.Release()
	b.table = table
}

// countNew counts a value that has just been put into a table of n entries, and keeps that at most half full.
func countNew[E any](b *budget, n int, moveTo func([]E)) error {
	if b.size++; b.size > b.most {
		return errTooLarge
	} else if 2*b.size <= n {
		return nil
	} else if err := b.take(len(b.table.Bytes)); err != nil {
		return err
	}
	newTable(b, 2*n, moveTo)
	return nil
}
