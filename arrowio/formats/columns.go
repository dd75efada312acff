package formats

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
)

// Select returns the place among names of each column that columns= asks for, or every place if
// wanted is nil.
func Select(names, wanted []string) ([]int, error) {
	if wanted == nil {
		places := make([]int, len(names))
		for i := range places {
			places[i] = i
		}
		return places, nil
	} else if len(wanted) == 0 {
		return nil, errors.New("columns is empty. Name a column, or leave it out to read them all")
	}
	unused := make(map[string]int, len(names))
	for i, name := range names {
		unused[name] = i
	}
	places := make([]int, len(wanted))
	for i, name := range wanted {
		place, found := unused[name]
		if !found && slices.Contains(names, name) {
			return nil, fmt.Errorf("the column %q is named twice. Name each once", name)
		} else if !found {
			return nil, fmt.Errorf("there is no column %q; the columns are %s", name, column.QuoteNames(names))
		}
		places[i] = place
		delete(unused, name)
	}
	return places, nil
}

// SelectFrom is Select for things that have names, and returns the things.
func SelectFrom[T any](all []T, name func(T) string, wanted []string) ([]T, error) {
	names := make([]string, len(all))
	for i, item := range all {
		names[i] = name(item)
	}
	places, err := Select(names, wanted)
	chosen := make([]T, len(places))
	for i, place := range places {
		chosen[i] = all[place]
	}
	return chosen, err
}
