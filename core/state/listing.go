package state

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"headrace/arrowio/storage"
)

// A Listing is the files of a source, with what a state keeps of them.
type Listing struct {
	Files   []storage.File
	Summary Summary
	digests sync.Map // A keptDigest for each storage.Sampling.
}

// NewListing does all the work that grows with the files, so that taking a state does none.
func NewListing(files []storage.File) *Listing {
	return &Listing{Files: files, Summary: summarise(files)}
}

// A Summary changes with any file's relative name or size, and with their order.
type Summary struct {
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
	Hash  string `json:"hash"`
}

func summarise(files []storage.File) Summary {
	h, total, line := fnv.New64a(), int64(0), []byte(nil)
	for _, file := range files {
		line = appendLine(line[:0], file)
		_, _ = h.Write(line)
		total += file.Size
	}
	return Summary{len(files), total, fmt.Sprintf("%016x", h.Sum64())}
}

// mostSizesBytes bounds the text that the Sizes of all steps add to a state.
const mostSizesBytes = 2 << 10

// sizes returns each file's size by its name, and takes their text out of room. It returns nil if
// they do not fit, or if JSON could not hold a name.
func (l *Listing) sizes(room *int) map[string]int64 {
	const bytesBesideName = 12
	sizes, left := map[string]int64{}, *room
	for _, file := range l.Files {
		if left -= len(file.Name) + bytesBesideName; left < 0 || !utf8.ValidString(file.Name) {
			return nil
		}
		sizes[file.Name] = file.Size
	}
	*room = left
	return sizes
}

// changesSince words how l differs from the listing of a saved step.
func (l *Listing) changesSince(saved *Step) string {
	was, is := saved.Files, l.Summary
	if added := is.Count - was.Count; added > 1 && summarise(l.Files[:was.Count]) == was {
		return fmt.Sprintf("%d files were added, from %q to %q", added, l.Files[was.Count].Name, l.Files[is.Count-1].Name)
	}
	if saved.Sizes != nil {
		const mostNamed = 12
		if changes := l.changedFiles(saved.Sizes); len(changes) == 0 && was.Count == is.Count {
			return "the same files are listed in another order"
		} else if len(changes) > 0 && len(changes) <= mostNamed {
			return strings.Join(changes, "; ")
		}
	}
	if was.Count == is.Count && was.Bytes == is.Bytes {
		return fmt.Sprintf("there are still %d files of %d bytes in all, but with other names or sizes, or in another order", is.Count, is.Bytes)
	}
	return fmt.Sprintf("there were %d files of %d bytes in all, and there are now %d of %d bytes", was.Count, was.Bytes, is.Count, is.Bytes)
}

// changedFiles has a phrase for each file that was added, removed or resized.
func (l *Listing) changedFiles(saved map[string]int64) (phrases []string) {
	removed := maps.Clone(saved)
	for _, file := range l.Files {
		if size, known := saved[file.Name]; !known {
			phrases = append(phrases, fmt.Sprintf("%q was added", file.Name))
		} else if size != file.Size {
			phrases = append(phrases, fmt.Sprintf("%q had %d bytes and now has %d", file.Name, size, file.Size))
		}
		delete(removed, file.Name)
	}
	for name := range removed {
		phrases = append(phrases, fmt.Sprintf("%q was removed", name))
	}
	slices.Sort(phrases)
	return phrases
}
