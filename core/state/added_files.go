package state

import (
	"slices"
	"strconv"

	"headrace/arrowio/storage"
)

// An Edit is a change of weights or of files that a run has been resumed with. The rest of its epoch
// depends on what there was before.
type Edit struct {
	Step  int    `json:"step"`            // From 0.
	Was   string `json:"was,omitempty"`   // The step's adjustable argument.
	Added []Span `json:"added,omitempty"` // Among the files that the step had after the edit, in order.
}

// A Span is the first of some files in a row, and the one after their last.
type Span [2]int

// Without returns the items that no span covers.
func Without[T any](items []T, spans []Span) (kept []T) {
	next := 0
	for _, span := range spans {
		kept, next = append(kept, items[next:span[0]]...), span[1]
	}
	return append(kept, items[next:]...)
}

// CountWithout returns how many of count items Without keeps, or -1 if the spans are not of so many.
func CountWithout(count int, spans []Span) int {
	next, kept := 0, count
	for _, span := range spans {
		if span[0] < next || span[1] <= span[0] || span[1] > count {
			return -1
		}
		next, kept = span[1], kept-(span[1]-span[0])
	}
	return kept
}

// AddedSince returns the files that a saved step did not have, or nil unless the rest are just those that it had.
// Where the state does not name its files, the added ones must be listed in a row.
func (l *Listing) AddedSince(saved *Step) []Span {
	was, count := saved.Files, len(l.Files)-saved.Files.Count
	if was.Count < 1 || count < 1 {
		return nil
	}
	fits := func(spans []Span) bool { return summarise(Without(l.Files, spans)) == was }
	if spans := l.unnamed(saved.Sizes); saved.Sizes != nil && fits(spans) {
		return spans
	}
	if first := l.findRun(was); first >= 0 && fits([]Span{{first, first + count}}) {
		return []Span{{first, first + count}}
	}
	return nil
}

// unnamed returns the files that have no size among sizes.
func (l *Listing) unnamed(sizes map[string]int64) (spans []Span) {
	for i, file := range l.Files {
		if _, known := sizes[file.Name]; known {
			continue
		}
		if last := len(spans) - 1; last >= 0 && spans[last][1] == i {
			spans[last][1]++
		} else {
			spans = append(spans, Span{i, i + 1})
		}
	}
	return spans
}

// The constants of 64-bit FNV-1a, and the number that undoes a product with its prime.
const fnvOffset, fnvPrime, fnvInverse = 0xcbf29ce484222325, 0x100000001b3, 0xce965057aff6957b

// findRun returns where a run of files begins without which the listing has a saved hash, or -1. Each
// step of that hash can be undone, so one pass from each end finds where the two meet.
func (l *Listing) findRun(was Summary) int {
	before, line := make([]uint64, was.Count+1), []byte(nil)
	before[0] = fnvOffset
	for i, file := range l.Files[:was.Count] {
		line, before[i+1] = appendLine(line[:0], file), before[i]
		for _, b := range line {
			before[i+1] = (before[i+1] ^ uint64(b)) * fnvPrime
		}
	}
	needed, _ := strconv.ParseUint(was.Hash, 16, 64)
	for first := was.Count; ; first-- {
		if before[first] == needed {
			return first
		} else if first == 0 {
			return -1
		}
		line = appendLine(line[:0], l.Files[len(l.Files)-was.Count+first-1])
		for _, b := range slices.Backward(line) {
			needed = needed*fnvInverse ^ uint64(b)
		}
	}
}

// appendLine adds what a Summary's hash takes of a file.
func appendLine(line []byte, file storage.File) []byte {
	line = append(append(line, file.Name...), 0)
	return append(strconv.AppendInt(line, file.Size, 10), 0)
}

// AskForAddedFiles returns the error for a step that has only gained files, when that has not been allowed.
func (p Pipeline) AskForAddedFiles(step int, saved *Step) error {
	return refuse("the files of step %d, %s, have changed since the state was saved: %s. To go on, and read the added files from "+
		"the next pass over the data, pass added_files=True to load_state_dict(), or that option in C.", step+1, p[step].Name, p[step].Listing.changesSince(saved))
}
