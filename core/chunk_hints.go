package core

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// InputHints say that a step can take its input's elements in a cheaper form. The input may
// ignore them.
type InputHints struct {
	From *Node // The step's own input. No other may act on the hints.

	// Lists is set by a step that wants one list of numbers from each element, which an input that
	// only reorders them may give as views where they lie. It returns the list in each of rows, or false if
	// they must come as ordinary elements. It is safe for concurrent use.
	Lists func(rows *column.Column) (column.Column, bool)

	// Deferral is set by a step that takes DeferredColumns for data.
	Deferral *DeferralTerms

	// Fetches is set by a step that would do its work in the jobs of an input that is read by index.
	// That input calls it as it opens, and streams the index that it returns.
	Fetches func(input *Scope, index Index) Index

	// Runs is set by a step that wants some runs of a rewrite.RunReader's records, in the place of all. It
	// gives each in turn, and then an empty one. The reader may not ignore it.
	Runs func() RecordRun
}

// A RecordRun is consecutive records of a source.
type RecordRun struct{ First, Len int64 }

// DeferralTerms are the terms on which a step takes DeferredColumns.
type DeferralTerms struct {
	Scope     *Scope // That step's. It may ask for columns until this ends.
	LeastRows int64  // A file of fewer is not worth keeping open.
}

// ListViews stand for a chunk's data, which then has no columns. Only a step whose InputHints ask gets them.
type ListViews struct {
	Lists [][]byte   // The items of each element's list.
	Lease mem.Buffer // Keeps them alive.
}

// NewViewChunk returns a chunk that takes over views and their tags.
func NewViewChunk(views ListViews, tags column.Column, mark Mark) *Chunk {
	return &Chunk{Data: column.Column{Type: noColumns, Len: len(views.Lists)}, Tags: tags, Views: &views, Mark: mark}
}

var noColumns = column.StructOf(nil, false)

func (v *ListViews) slice(i, j int) *ListViews {
	if v == nil {
		return nil
	}
	return &ListViews{v.Lists[i:j], v.Lease.Retain()}
}

func (v *ListViews) size() (size int) {
	if v != nil {
		for _, list := range v.Lists {
			size += len(list)
		}
	}
	return size
}
