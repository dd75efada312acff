package ops

import (
	"errors"

	"headrace/arrowio/format"
	"headrace/arrowio/mem"
	"headrace/arrowio/store"
	"headrace/core"
)

// Files is what every reader of files shares: a weave over its files, each of which is cut into
// blocks that are decoded in parallel. A reader embeds it, and calls describe with its format.
type Files struct {
	Paths   []string `json:"paths"`
	Shuffle bool     `json:"shuffle_files"`
	Cycle   *int     `json:"cycle_length"`
	Seed    *int64   `json:"seed"`

	files  []store.File
	parts  []filePart
	bytes  int64
	format format.Format
}

// A filePart is what one strand of the weave reads: a file or, with shuffle_files, one of its groups.
type filePart struct {
	file       int
	first, end int64 // Its records, if the format is a format.Seeker.
}

func (f *Files) cycle() int {
	switch {
	case f.Cycle != nil:
		return *f.Cycle
	case f.Shuffle:
		return 8
	}
	return 1
}

// describe lists the files, and has open inspect them. wanted picks the files of a folder.
func (f *Files) describe(n *core.Node, wanted func(string) bool, open func([]store.File) (format.Format, error)) (err error) {
	if err = checkCycle(f.cycle()); err != nil {
		return err
	}
	if len(f.Paths) == 0 {
		return errors.New("paths is empty; give a file, a folder or a glob")
	}
	// A reader that select narrows is described again, and keeps its listing.
	if f.files == nil {
		if f.files, err = store.Expand(f.Paths, wanted); err != nil {
			return err
		}
	}
	if f.format, err = open(f.files); err != nil {
		return err
	}
	if f.Shuffle {
		describeRandomOrder(n, f.Seed, true)
	}
	n.Listing = core.NewListing(f.files)
	f.bytes = n.Listing.Summary.Bytes
	n.Element = f.format.Type()
	f.parts, n.Length = f.divide()
	n.Identify("shuffle_files=%t, cycle_length=%d, seed=%s, %s", f.Shuffle, f.cycle(), optional(f.Seed), n.Element)
	return nil
}

// divide lists the parts in the order of the files, and counts their records if the format can.
func (f *Files) divide() (parts []filePart, records int64) {
	seeker, ok := f.format.(format.Seeker)
	if !ok {
		for i := range f.files {
			parts = append(parts, filePart{file: i})
		}
		return parts, core.UnknownLength
	}
	for i, file := range f.files {
		part := filePart{file: i}
		for _, count := range seeker.Groups(file) {
			part.end += count
			if f.Shuffle && count > 0 {
				parts, part.first = append(parts, part), part.end
			}
		}
		if part.first < part.end {
			parts = append(parts, part)
		}
		records += part.end
	}
	return parts, records
}

// Open implements core.Op.
func (f *Files) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	total := int64(len(f.parts))
	if total == 0 {
		return core.Listed(), nil
	}
	order := core.Index{Table: sequence(s, 0, 1), Len: total}
	if f.Shuffle {
		permutation := core.NewPermutation(total, s.PassSeed(f.Seed, 0))
		order.Locate = permutation.Apply
	}
	s.BatchRows = 0
	spec := weaveSpec{cycle: min(f.cycle(), len(f.parts)), block: 1, ahead: -1}
	if s.Ahead {
		// Small files are a block each, so it takes many of them to fill the threads.
		spec.ahead = int(min(max((16<<20)/(f.bytes/total+1), 1), int64(2*s.Threads)))
	}
	spec.input = func(at *core.Position) (core.Stream, error) { return readByIndex(s, order, at) }
	spec.strand = func(element *core.Chunk, at *core.Position) (core.Stream, error) {
		defer element.Release()
		part := f.parts[mem.View[int64](element.Data.Data)[0]]
		return s.Branch(func(s *core.Scope) (core.Stream, error) { return f.readFile(s, part, spec.cycle, at) })
	}
	return openWeave(s, spec, at)
}
