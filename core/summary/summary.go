// Package summary gathers the statistics of a table's columns in one pass.
//
// Every figure is exact until it is written out, and is then rounded once. So a summary does not depend on the order
// of the rows, on how they were cut, or on which goroutine added them.
package summary

import (
	"fmt"
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Summary is safe for concurrent use, until it is written out. It must be released.
type Summary struct {
	account       *mem.Account
	maxVocabulary int
	reserve       func(bytes int) bool

	mu      sync.Mutex
	rows    int64
	columns []*statistics
	byName  map[string]*statistics
	byType  map[*column.Type][]leaf
}

// New returns an empty summary, which keeps no vocabulary of more than maxVocabulary values. Before one grows it calls
// reserve, from any goroutine, which may refuse. Negative bytes are given back.
func New(a *mem.Account, maxVocabulary int, reserve func(bytes int) bool) *Summary {
	return &Summary{
		account: a, maxVocabulary: maxVocabulary, reserve: reserve,
		byName: map[string]*statistics{}, byType: map[*column.Type][]leaf{},
	}
}

// A leaf is a column of single values, beneath any dicts, lists and tensors.
type leaf struct {
	path []int // The field to take at each dict.
	*statistics
}

// Declare adds the columns of a type, so that they are listed even if no row comes.
func (s *Summary) Declare(t *column.Type) error {
	_, err := s.begin(t, 0)
	return err
}

// begin counts some rows, and returns the leaves of their type.
func (s *Summary) begin(t *column.Type, rows int) (leaves []leaf, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows += int64(rows)
	if known, ok := s.byType[t]; ok {
		return slices.Clone(known), nil
	}
	seen := map[string]bool{}
	visitLeaves(t, "", nil, func(name string, path []int, item *column.Type) {
		if s.byName[name] == nil {
			s.byName[name] = s.newStatistics(name, item)
			s.columns = append(s.columns, s.byName[name])
		}
		if before := s.byName[name].item; before != item {
			err = fmt.Errorf("the column %q is %s in some elements, and %s in others; cast it to one type", name, before, item)
		} else if seen[name] {
			err = fmt.Errorf("two columns would be listed as %q; rename one", name)
		}
		seen[name], leaves = true, append(leaves, leaf{path, s.byName[name]})
	})
	if err == nil {
		s.byType[t] = slices.Clone(leaves)
	}
	return leaves, err
}

// visitLeaves names an entry of a nested dict as in "user.age", and a bare value "value".
func visitLeaves(t *column.Type, name string, path []int, visit func(name string, path []int, item *column.Type)) {
	for t.Elem != nil {
		t = t.Elem
	}
	switch {
	case t.Kind != column.Struct && path == nil:
		visit("value", nil, t)
	case t.Kind != column.Struct:
		visit(name, path, t.AsMask(false))
	case path != nil:
		name += "."
	}
	for i, f := range t.Fields {
		visitLeaves(f.Type, name+f.Name, append(slices.Clip(path), i), visit)
	}
}

// Add counts some rows, which it borrows. Calls run side by side on different columns: each takes those that are free
// first, and waits only when it has none left.
func (s *Summary) Add(rows *column.Column) error {
	pending, err := s.begin(rows.Type, rows.Len)
	for wait := false; len(pending) > 0 && err == nil; {
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(l leaf) bool {
			if wait {
				l.mu.Lock()
				wait = false
			} else if err != nil || !l.mu.TryLock() {
				return false
			}
			defer l.mu.Unlock()
			err = l.descend(s.account, rows, l.path, true)
			return true
		})
		wait = len(pending) == before
	}
	return err
}

// Release frees the vocabularies.
func (s *Summary) Release() {
	for _, c := range s.columns {
		c.dropVocabulary()
	}
}
