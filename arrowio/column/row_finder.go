package column

import "math/bits"

// A RowFinder tells which of several sources, laid end to end, holds a place.
type RowFinder struct {
	firsts []int64 // The place of each source's first row, and then the count of all.
	guide  []int32 // The source that holds each multiple of 1 << shift.
	shift  uint
}

// With this many entries for each source, the guide stays in cache and nearly always is the answer.
const guideEntries = 32

// NewRowFinder returns the finder for sources of the given lengths.
func NewRowFinder(lengths []int) RowFinder {
	f := RowFinder{firsts: make([]int64, len(lengths)+1)}
	for source, n := range lengths {
		f.firsts[source+1] = f.firsts[source] + int64(n)
	}
	total := f.firsts[len(lengths)]
	f.shift = uint(max(bits.Len64(uint64(total)/uint64(guideEntries*len(lengths)+1)), 5))
	f.guide = make([]int32, 0, total>>f.shift+1)
	for source, end := range f.firsts[1:] {
		for int64(len(f.guide))<<f.shift < end {
			f.guide = append(f.guide, int32(source))
		}
	}
	return f
}

// Find returns the source and the row at a place.
func (f *RowFinder) Find(place int64) (source, row int) {
	source = int(f.guide[place>>(f.shift&63)])
	for place >= f.firsts[source+1] {
		source++
	}
	return source, int(place - f.firsts[source])
}
