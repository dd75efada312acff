package format

import "headrace/arrowio/column"

// A Columnar is a Block whose columns can be decoded apart, in the place of Decode.
type Columnar interface {
	Block

	// Len returns how many records the block has, if none of them is bad.
	Len() int

	// Field decodes one column, at most once. It is safe for concurrent use. If any column fails,
	// only Decode, in a new scan, can tell which records are bad.
	Field(i int) (column.Column, error)
}

// A Tied is a Block that may share so much work with the next that two threads would only wait for
// each other.
type Tied interface {
	// TiedToNext reports whether it does. There is then a next block.
	TiedToNext() bool
}
