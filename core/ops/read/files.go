package read

import (
	"errors"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/counts"
	"headrace/arrowio/storage/filelist"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// Files is what every reader of files shares: an interleaver over its files, each of which is cut into
// blocks that are decoded in parallel. A reader embeds it, and calls describe with its format.
type Files struct {
	Paths   []string `json:"paths"`
	Shuffle bool     `json:"shuffle_files"`
	Cycle   *int     `json:"cycle_length"`
	Seed    *int64   `json:"seed"`

	files  []storage.File
	parts  []filePart
	bytes  int64
	format formats.Format

	readsInFeed bool // The scanner reads each block whole, so decoding one never waits for a device.

	counter *counts.Counter // nil if the format is a formats.Seeker.

	observed *counts.Observations // nil unless the format is a formats.Inferrer.
}

// A filePart is what one substream of the interleaver reads: a file or, with shuffle_files, one of its groups.
type filePart struct {
	file       int
	first, end int64              // Its records, if the format is a formats.Seeker.
	stop       formats.Checkpoint // If set, no block is needed from this one on.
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

// InterleavesFiles implements ops.FileInterleaver.
func (f *Files) InterleavesFiles() bool { return f.cycle() > 1 && len(f.parts) > 1 }

// Traits implements core.Op.
func (*Files) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "paths"} }

// describe lists the files, and has open inspect them. wanted picks the files of a folder.
func (f *Files) describe(n *core.Node, wanted func(string) bool, open func([]storage.File) (formats.Format, error)) (err error) {
	if err = ops.CheckCycle(f.cycle()); err != nil {
		return err
	}
	if len(f.Paths) == 0 {
		return errors.New("paths is empty; give a file, a folder or a glob")
	}
	// A reader that select narrows is described again, and keeps its listing.
	if f.files == nil {
		if f.files, err = filelist.Expand(f.Paths, wanted); err != nil {
			return err
		}
	}
	if f.format, err = open(f.files); err != nil {
		return err
	}
	if _, seeks := f.format.(formats.Seeker); !seeks {
		// So far, the identity has only the arguments that decide what a record is.
		f.counter = counts.NewCounter(f.format, n.Identity, f.files)
	}
	if f.Shuffle {
		ops.DescribeRandomOrder(n, f.Seed, true)
	}
	n.Listing = state.NewListing(f.files)
	f.bytes = n.Listing.Summary.Bytes
	n.Element = f.format.Type()
	f.parts, n.Length = f.divide()
	named := n.Element
	if retyped, ok := f.format.(formats.Retyped); ok {
		named = retyped.TypeInStates()
	}
	n.Identify("shuffle_files=%t, cycle_length=%d, seed=%s, %s", f.Shuffle, f.cycle(), ops.OrNone(f.Seed), named)
	return nil
}

// divide lists the parts in the order of the files, and counts their records if the format can.
func (f *Files) divide() (parts []filePart, records int64) {
	seeker, ok := f.format.(formats.Seeker)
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
	switch {
	case s.Hints.From == s.Node && s.Hints.Runs != nil:
		return f.openRuns(s, s.Hints.Runs), nil
	case s.RankShare != nil:
		return f.openShare(s, at)
	case len(f.parts) == 0:
		return core.StreamOf(), nil
	}
	return f.interleave(s, len(f.parts), f.order(s), at, func(s *core.Scope, part, cycle int, at *core.Position) (core.Stream, error) {
		return f.readFile(s, f.parts[part], cycle, at)
	})
}

// order returns the function that puts the parts in this pass's order, or nil.
func (f *Files) order(s *core.Scope) func(places []int64) {
	if !f.Shuffle || len(f.parts) == 0 {
		return nil
	}
	permutation := random.NewPermutation(int64(len(f.parts)), s.PassSeed(f.Seed, 0))
	return permutation.Apply
}

type partOpener func(s *core.Scope, number, cycle int, at *core.Position) (core.Stream, error)

// interleave takes records in turn from n parts.
func (f *Files) interleave(s *core.Scope, n int, order func([]int64), at *core.Position, open partOpener) (core.Stream, error) {
	numbers := core.Index{Table: ops.Numbers(s, 0, 1), Len: int64(n), Locate: order}
	s.BatchRows = 0
	spec := ops.InterleaveSpec{Cycle: min(f.cycle(), n), Block: 1, Ahead: -1}
	if s.DivideMemory(spec.Cycle); s.Ahead && (s.Streams == 1 || s.StreamBytes() >= ampleStreamBytes/4) {
		spec.Ahead = f.partsAhead(s, spec.Cycle, f.bytes/int64(len(f.parts)))
	}
	spec.Input = func(at *core.Position) (core.Stream, error) { return ops.ReadByIndex(s, numbers, at) }
	spec.Substream = func(element *core.Chunk, at *core.Position) (core.Stream, error) {
		defer element.Release()
		number := int(mem.View[int64](element.Data.Data)[0])
		return s.Branch(func(s *core.Scope) (core.Stream, error) { return open(s, number, spec.Cycle, at) })
	}
	return ops.OpenInterleaver(s, spec, at)
}

// AddLocations implements ops.Locator.
func (f *Files) AddLocations(s *core.Scope) {
	for _, file := range f.files {
		s.Locations.Add(core.FileLocation(file.Path, ops.DescribeRecord(f.format, file)))
	}
}
