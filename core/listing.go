package core

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"headrace/arrowio/storage"
)

// A Listing is the files of a source, with what a state keeps of them.
type Listing struct {
	Files   []storage.File
	Summary Summary
	sketch  sketch
	digests sync.Map // A keptDigest for each storage.Sampling.
}

// A Summary changes with any file's relative name or size, and with their order.
type Summary struct {
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
	Hash  string `json:"hash"`
}

// NewListing does all the work that grows with the files, so that taking a state does none.
func NewListing(files []storage.File) *Listing {
	l := &Listing{Files: files, Summary: summarise(files)}
	for _, file := range files {
		l.sketch.toggle(entryOf(file))
	}
	return l
}

func summarise(files []storage.File) Summary {
	h, total, line := fnv.New64a(), int64(0), []byte(nil)
	for _, file := range files {
		line = append(append(line[:0], file.Name...), 0)
		line = append(strconv.AppendInt(line, file.Size, 10), 0)
		_, _ = h.Write(line)
		total += file.Size
	}
	return Summary{len(files), total, fmt.Sprintf("%016x", h.Sum64())}
}

// changes words how l differs from a saved listing. difference is the sketch of the files that are
// in only one of the two.
func (l *Listing) changes(saved Summary, difference sketch) string {
	if added := len(l.Files) - saved.Count; added > 1 && saved.Count > 0 && summarise(l.Files[:saved.Count]) == saved {
		return fmt.Sprintf("%d files were added, from %q to %q", added, l.Files[saved.Count].Name, l.Files[len(l.Files)-1].Name)
	}
	totals := fmt.Sprintf("there were %d files of %d bytes in all, and there are now %d of %d bytes",
		saved.Count, saved.Bytes, l.Summary.Count, l.Summary.Bytes)
	phrases := l.phrases(difference.peel())
	switch complete := difference == (sketch{}); {
	case len(phrases) > 0 && complete:
		return strings.Join(phrases, "; ")
	case len(phrases) > 0:
		return strings.Join(phrases, "; ") + "; and perhaps more: " + totals
	case complete && saved.Count == l.Summary.Count && saved.Bytes == l.Summary.Bytes:
		return "the same files are listed in another order"
	}
	return totals + " (a state cannot name that many changes)"
}

// phrases says what happened to each file that has an entry in only one listing.
func (l *Listing) phrases(entries []entry) (phrases []string) {
	for _, file := range l.Files {
		now := entryOf(file)
		old := slices.IndexFunc(entries, func(e entry) bool { return e != now && e.sameName(&now) })
		switch {
		case old >= 0:
			phrases = append(phrases, fmt.Sprintf("%q had %d bytes and now has %d", file.Name, entries[old].size(), file.Size))
		case slices.Contains(entries, now):
			phrases = append(phrases, fmt.Sprintf("%q was added", file.Name))
		default:
			continue
		}
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.sameName(&now) })
	}
	for _, e := range entries {
		phrases = append(phrases, fmt.Sprintf("%q was removed", e.name()))
	}
	slices.Sort(phrases)
	return phrases
}
