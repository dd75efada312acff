package readahead

import (
	"cmp"
	"slices"

	"headrace/arrowio/storage/localcopy"
)

const (
	// A request costs the time of about a megabyte, so less than this is never worth asking for.
	minRequestBytes     = 64 << 10
	defaultRequestBytes = 2 << 20
	maxRequestBytes     = 8 << 20
	// A reader that skips this little is still reading in order.
	shortSkip = 256 << 10

	// A window grows to this as soon as reads prove to be in order, and beyond only if they wait.
	startingWindow = 16 << 20

	// A request's bytes can be read only once they have all come. So a sequence's first requests are
	// small and later ones grow, which makes them arrive in the order of need. That is left out once
	// the process has busyRequests in flight.
	firstRequestBytes = 512 << 10
	busyRequests      = 224

	maxSequences = 32
	staleReads   = 256
)

// A sequence is a series of reads in order through a remote file. A window is fetched ahead of it.
// There is one for each array of a zip archive that is being read, or each large column of a row group.
type sequence struct {
	requests    []*request // One after another, up to next.
	start, next int64
	end         int64 // Nothing is fetched from here on.
	reached     int64 // By the reads.
	window      int64
	used        int64 // The file's count of reads at the sequence's last.

	expected bool // It lasts until its Expectation is released,
	kept     bool // and so do its requests.
}

func (s *sequence) drop(n int) {
	for _, r := range s.requests[:n] {
		r.drop()
	}
	s.requests = slices.Delete(s.requests, 0, n)
}

func (s *sequence) find(offset int64) *request {
	if len(s.requests) == 0 || offset < s.requests[0].offset || offset >= s.next {
		return nil
	}
	i, _ := slices.BinarySearchFunc(s.requests, offset+1, func(r *request, end int64) int { return cmp.Compare(r.end(), end) })
	return s.requests[i]
}

// leadsTo reports whether a read beyond the sequence's requests continues it.
func (s *sequence) leadsTo(offset int64) bool {
	return s.next <= offset && offset < s.end && (s.expected || offset-s.next < shortSkip)
}

// requestAt returns a reference to the request that has a byte, and how much of size it has from there.
// With no request, the caller is to fetch that much itself.
func (f *File) requestAt(offset, size int64) (*request, int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, 0, f.failure
	}
	f.reads++
	var s *sequence
	var r *request
	for _, other := range f.sequences {
		if r = other.find(offset); r != nil {
			s = other
			break
		} else if other.leadsTo(offset) {
			s = other
		}
	}
	if s == nil {
		// A large read needs no memory of ours, and one in an expected range is only late.
		if size >= defaultRequestBytes || f.inExpectedRange(offset) {
			return nil, size, nil
		}
		s = f.newSequence(offset)
	}
	fresh := r == nil || !r.wanted
	if fresh && !s.expected && len(s.requests) > 0 {
		f.widen(s, r == nil || !r.arrived())
	}
	if r == nil {
		if offset-s.next >= shortSkip {
			s.drop(len(s.requests))
			s.next = offset
		}
		f.extend(s, offset-s.next+min(size, defaultRequestBytes))
		r = s.find(offset)
	}
	size = min(size, r.end()-offset)
	r.wanted, s.used, s.reached = true, f.reads, max(s.reached, offset+size)
	r.data.Retain()
	if fresh && !s.kept {
		f.trim(s, offset)
		f.fillWindow(s)
	}
	return r, size, nil
}

func (f *File) newSequence(offset int64) *sequence {
	s := &sequence{start: offset, next: offset, end: f.object.Size}
	if f.Whole && (offset > 0 || !f.Resumed) {
		s.window = startingWindow
	}
	var stalest *sequence
	count := 0
	for _, other := range f.sequences {
		if !other.expected {
			if count++; stalest == nil || other.used < stalest.used {
				stalest = other
			}
		}
	}
	if count >= maxSequences {
		f.remove(func(other *sequence) bool { return other == stalest })
	}
	f.sequences = append(f.sequences, s)
	return s
}

func (f *File) remove(chosen func(*sequence) bool) {
	f.sequences = slices.DeleteFunc(f.sequences, func(s *sequence) bool {
		if !chosen(s) {
			return false
		}
		s.drop(len(s.requests))
		return true
	})
}

// widen is called when a sequence's reads have come to another request.
func (f *File) widen(s *sequence, waits bool) {
	if s.window < startingWindow {
		s.window = min(max(4*s.window, shortSkip), startingWindow)
	} else if waits && s.window < f.Bytes {
		s.window += s.window / 2
	}
}

// requestSize gives a window enough requests to spread over connections.
func (f *File) requestSize(s *sequence) int64 {
	if f.Bytes == 0 {
		return min(max(s.window, minRequestBytes), defaultRequestBytes, max(f.Limit/16, minRequestBytes))
	}
	window := min(s.window, f.Bytes)
	if distance := s.next - s.start; !s.expected && distance < 2*startingWindow && inFlight.Load() < busyRequests {
		window = min(window, max(4*firstRequestBytes, distance/4))
	}
	return min(max(min(window/4, defaultRequestBytes), window/32, minRequestBytes), maxRequestBytes)
}

// horizon returns how far a sequence may fetch ahead. A reader that has passed Stop may only be ending a
// record, or be far from done, as in UTF-16 text. So it is given as much again as it has gone over.
func (f *File) horizon(s *sequence) int64 {
	if f.Stop == 0 || f.Stop >= s.end {
		return s.end
	}
	return min(f.Stop+max(shortSkip, 2*(s.reached-f.Stop)), s.end)
}

// extend starts the sequence's next request, of at least some bytes unless the sequence ends first.
func (f *File) extend(s *sequence, least int64) {
	end := s.next + max(min(f.requestSize(s), f.horizon(s)-s.next), least, minRequestBytes)
	if f.local != nil {
		end = localcopy.RoundUp(end) // Whole blocks need no second buffer, and none is downloaded twice.
	}
	r := f.startRequest(s.next, min(end, s.end)-s.next)
	s.requests, s.next = append(s.requests, r), r.end()
}

func (f *File) fillWindow(s *sequence) {
	window := min(s.window, f.Bytes)
	if !s.expected {
		f.remove(func(other *sequence) bool { return !other.expected && f.reads-other.used > staleReads })
		spare := f.Bytes
		for _, other := range f.sequences {
			if other != s && !other.expected {
				spare -= other.next - other.reached
			}
		}
		window = min(window, spare)
	}
	for s.next < f.horizon(s) && s.next-s.reached < window && f.Memory.Used()+f.requestSize(s) <= f.Limit {
		f.extend(s, 0)
	}
}

// trim drops the requests that lie behind a read. Threads come a little out of order, so the last stays.
func (f *File) trim(s *sequence, offset int64) {
	needed := offset - minRequestBytes
	if s.expected {
		needed = offset - f.requestSize(s)
	} else if len(f.holds) > 0 {
		// A holder that wants little of the file could otherwise keep all of it.
		needed = max(min(needed, slices.Min(f.holds)), offset-f.Bytes-min(maxRequestBytes, f.Limit/8))
	}
	n := 0
	for n < len(s.requests) && s.requests[n].end() <= needed {
		n++
	}
	s.drop(n)
}
