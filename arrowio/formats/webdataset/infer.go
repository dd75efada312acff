package webdataset

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/storage"
)

// How far into a shard inference reads. Bytes count only where they must be decompressed.
const (
	// A start at which every sample has the same two or more members is trusted after this much.
	evenSamples = 1000
	evenBytes   = 8 << 20
	// Any other may be that of an archive ordered by extension, or with optional members.
	unevenBytes = 512 << 20
)

// inferExtensions returns the sorted extensions of the first shard that has samples and is sound as
// far as it is read. Failing that, it makes do with what the damaged ones show.
func inferExtensions(files []storage.File, limit storage.Limit) ([]string, error) {
	var firstErr error
	salvaged := map[string]int{}
	for _, file := range files {
		counts, samples, members := map[string]int{}, 0, 0
		err := visit(file, limit, func(c *cursor) bool {
			if c.first {
				even := len(counts) > 1 && members == samples*len(counts)
				if even && samples >= evenSamples || !c.plain && (even && c.start > evenBytes || c.start > unevenBytes) {
					return false
				}
				samples++
			}
			members++
			counts[string(c.extension)]++
			return true
		})
		if storage.IsOutage(err) {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		delete(counts, KeyColumn)
		sound := err == nil || err == io.EOF
		if sound && len(counts) > 0 {
			return slices.Sorted(maps.Keys(counts)), nil
		}
		if !sound && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", file.Path, err)
		}
		maps.Copy(salvaged, counts)
	}
	if len(salvaged) == 0 {
		return nil, firstErr
	}
	return slices.Sorted(maps.Keys(salvaged)), nil
}

// checkExtensions catches a misspelt column, which would otherwise be null in every sample.
func (d *dataset) checkExtensions(files []storage.File) error {
	var missing []string
	for slot, extension := range d.extensions {
		if d.encodings[slot] == 0 { // A column that was written may be null in every sample.
			missing = append(missing, extension)
		}
	}
	for _, file := range files {
		present := map[string]bool{}
		err := visit(file, d.limit, func(c *cursor) bool {
			if !present[string(c.extension)] {
				present[string(c.extension)] = true
				if to, wanted := d.slots[string(c.extension)]; wanted {
					missing = slices.DeleteFunc(missing, func(name string) bool { return name == d.extensions[to.index] })
				}
			}
			return len(missing) > 0
		})
		if len(missing) == 0 {
			return nil
		} else if storage.IsOutage(err) {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		if err == io.EOF && len(present) > 0 {
			return fmt.Errorf("columns= names %q, but no member of %s has that extension. Choose among %s",
				missing[0], file.Path, quoted(append([]string{KeyColumn}, slices.Sorted(maps.Keys(present))...)))
		}
	}
	return nil
}

// quoted writes names for a message, as a Python list.
func quoted(names []string) string {
	const most = 20
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, strconv.Quote(name))
	}
	if len(names) > most {
		parts = append(parts, "...")
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
