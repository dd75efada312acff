package readahead

import (
	"cmp"
	"slices"
)

// Failure returns the error that every read now gives, or nil.
func (f *File) Failure() error { return f.noteFailure(nil) }

// ReadAlone fills p with requests of its own, unless the range is expected or runs beyond the file.
// It reports whether it did.
func (f *File) ReadAlone(p []byte, offset int64) (done bool, _ error) {
	if len(f.within(p, offset)) != len(p) || f.expects(offset) {
		return false, nil
	}
	return true, f.fetch(p, offset)
}

// Hold says that bytes from an offset on may be read after a stream has passed them, until release
// is called.
func (f *File) Hold(offset int64) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holds = append(f.holds, offset)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		at := slices.Index(f.holds, offset)
		f.holds = slices.Delete(f.holds, at, at+1)
	}
}

// A Range is some bytes of a file.
type Range struct{ Offset, Size int64 }

func (g Range) end() int64 { return g.Offset + g.Size }

// WorthARequest is the gap between two ranges that is better read than asked around. Requests
// overlap, so it is far less than their latency alone would suggest.
const WorthARequest = 32 << 10

// merge consumes ranges, and returns in order their parts within a size, with neighbours joined.
func merge(ranges []Range, size int64) (merged []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, g := range ranges {
		if g.Offset < 0 || g.Offset >= size || g.Size <= 0 {
			continue
		}
		g.Size = min(g.Size, size-g.Offset)
		if last := len(merged) - 1; last >= 0 && g.Offset <= merged[last].end()+WorthARequest {
			merged[last].Size = max(merged[last].Size, g.end()-merged[last].Offset)
		} else {
			merged = append(merged, g)
		}
	}
	return merged
}

// overshoot is how far beyond a range a format may read, when it has to guess at a header's size.
const overshoot = 256

func (f *File) expects(offset int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.inExpectedRange(offset)
}

func (f *File) inExpectedRange(offset int64) bool {
	return slices.ContainsFunc(f.sequences, func(s *sequence) bool { return s.expected && s.start <= offset && offset < s.end })
}

// An Expectation is ranges that are about to be read. A nil one stands for none.
type Expectation struct {
	file      *File
	sequences []*sequence
	first     []*request
}

// Room returns how many bytes of ranges may be expected ahead of need now.
func (f *File) Room() int64 { return max(min(f.Bytes, f.Limit-f.Memory.Used()), 0) }

// Expect starts to fetch ranges, with neighbours joined. If they fit the room
// they are kept whole, to be read in any order. Otherwise each is best read from start to end.
func (f *File) Expect(ranges ...Range) *Expectation {
	merged, total := merge(slices.Clone(ranges), f.object.Size), int64(0)
	for _, g := range merged {
		total += g.Size
	}
	room := f.Room()
	whole := total <= max(room, defaultRequestBytes)
	f.mu.Lock()
	defer f.mu.Unlock()
	e := &Expectation{file: f}
	add := func(g Range) *sequence {
		s := &sequence{start: g.Offset, next: g.Offset, reached: g.Offset, end: g.end(), expected: true, kept: whole}
		e.sequences, f.sequences = append(e.sequences, s), append(f.sequences, s)
		return s
	}
	if whole {
		for _, g := range merged {
			g.Size = min(g.Size+overshoot, f.object.Size-g.Offset)
			for s := add(g); s.next < s.end; {
				f.extend(s, defaultRequestBytes)
				e.first = append(e.first, s.requests[len(s.requests)-1])
			}
		}
		return e
	}
	for _, g := range ranges {
		for _, g := range merge([]Range{g}, f.object.Size) {
			s := add(g)
			s.window = max(int64(float64(room)*float64(g.Size)/float64(total)), minRequestBytes)
			if f.Bytes == 0 {
				s.window = defaultRequestBytes // It then only sizes the requests.
			}
			f.fillWindow(s)
			e.first = append(e.first, s.requests[:min(len(s.requests), 1)]...)
		}
	}
	return e
}

// Wait returns once the ranges have come or, if they are not kept whole, their starts. It is for
// waiting outside a job, which has one of the run's threads. Any error is left to the reads.
func (e *Expectation) Wait() {
	if e != nil {
		for _, r := range e.first {
			<-r.done
		}
	}
}

// Release frees what was fetched. Closing the file does so too.
func (e *Expectation) Release() {
	if e != nil {
		e.file.mu.Lock()
		defer e.file.mu.Unlock()
		e.file.remove(func(s *sequence) bool { return s.expected && slices.Contains(e.sequences, s) })
	}
}
