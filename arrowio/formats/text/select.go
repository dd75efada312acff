package text

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Select returns the columns that columns= names, in its order.
func Select[T any](all []T, name func(T) string, wanted []string) ([]T, error) {
	if len(wanted) == 0 {
		return nil, errors.New("columns= is empty. Name a column, or leave it out to read them all")
	}
	names, places := make([]string, len(all)), make(map[string]int, len(all))
	for i, c := range all {
		names[i], places[name(c)] = name(c), i
	}
	chosen := make([]T, len(wanted))
	for i, w := range wanted {
		place, ok := places[w]
		if !ok {
			return nil, fmt.Errorf("there is no column %q; the columns are %s", w, List(names))
		} else if place < 0 {
			return nil, fmt.Errorf("columns= names %q twice", w)
		}
		chosen[i], places[w] = all[place], -1
	}
	return chosen, nil
}

// List shows names in a message.
func List(names []string) string {
	const most = 50
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Quote([]byte(name)))
	}
	if len(names) > most {
		shown = append(shown, "and "+strconv.Itoa(len(names)-most)+" more")
	}
	return strings.Join(shown, ", ")
}
