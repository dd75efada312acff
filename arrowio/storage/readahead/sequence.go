package readahead

import (
	"cmp"
	"slices"
)

const (
	// A request costs the time of about a megabyte, so less than this is never worth asking for.
	smallestPiece = 64 << 10
	usualPiece    = 2 << 20
	largestPiece  = 8 << 20
	// A reader that skips this little is still reading in order.
	shortSkip = 256 << 10

	// A window grows to this as soon as reads prove to be in order, and beyond only if they wait.
	startingWindow = 16 << 20

	// A piece is read only once it is whole, and someone may be waiting for a lane's first ones. So
	// those are small and grow with their distance, which makes them arrive in the order of need,
	// unless the process has enough requests in flight already.
	openingPiece = 512 << 10
	idleRequests = 224

	mostLanes  = 32
	staleReads = 256
)

// A lane follows one sequence of reads through a remote file, and fetches a window ahead of it.
// There is one for each array of a zip archive that is being read, or each large column of a row group.
type lane struct {
	pieces      []*piece // One after another, up to next.
	start, next int64
	end         int64 // Nothing is fetched from here on.
	reached     int64 // By the reads.
	window      int64
	used        int64 // The file's count of reads at the lane's last.

	expected bool // It lasts until its Expectation is released,
	kept     bool // and so do its pieces.
}

func (l *lane) drop(n int) {
	for _, p := range l.pieces[:n] {
		p.drop()
	}
	l.pieces = slices.Delete(l.pieces, 0, n)
}

func (l *lane) find(offset int64) *piece {
	if len(l.pieces) == 0 || offset < l.pieces[0].offset || offset >= l.next {
		return nil
	}
	i, _ := slices.BinarySearchFunc(l.pieces, offset+1, func(p *piece, end int64) int { return cmp.Compare(p.end(), end) })
	return l.pieces[i]
}

// leadsTo reports whether a read beyond the lane's pieces continues it.
func (l *lane) leadsTo(offset int64) bool {
	return l.next <= offset && offset < l.end && (l.expected || offset-l.next < shortSkip)
}

// pieceAt returns a reference to the piece that has a byte, and how much of size it has from there.
// With no piece, the caller is to fetch that much itself.
func (f *File) pieceAt(offset, size int64) (*piece, int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, 0, f.failure
	}
	f.reads++
	var l *lane
	var p *piece
	for _, other := range f.lanes {
		if p = other.find(offset); p != nil {
			l = other
			break
		} else if other.leadsTo(offset) {
			l = other
		}
	}
	if l == nil {
		// A large read needs no memory of ours, and one in an expected range is only late.
		if size >= usualPiece || f.inExpectedRange(offset) {
			return nil, size, nil
		}
		l = f.newLane(offset)
	}
	fresh := p == nil || !p.wanted
	if fresh && !l.expected && len(l.pieces) > 0 {
		f.widen(l, p == nil || !p.arrived())
	}
	if p == nil {
		if offset-l.next >= shortSkip {
			l.drop(len(l.pieces))
			l.next = offset
		}
		f.extend(l, offset-l.next+min(size, usualPiece))
		p = l.find(offset)
	}
	size = min(size, p.end()-offset)
	p.wanted, l.used, l.reached = true, f.reads, max(l.reached, offset+size)
	p.data.Retain()
	if fresh && !l.kept {
		f.trim(l, offset)
		f.fillWindow(l)
	}
	return p, size, nil
}

func (f *File) newLane(offset int64) *lane {
	l := &lane{start: offset, next: offset, end: f.object.Size}
	if f.Whole && (offset > 0 || !f.Resumed) {
		l.window = startingWindow
	}
	var stalest *lane
	count := 0
	for _, other := range f.lanes {
		if !other.expected {
			if count++; stalest == nil || other.used < stalest.used {
				stalest = other
			}
		}
	}
	if count >= mostLanes {
		f.remove(func(other *lane) bool { return other == stalest })
	}
	f.lanes = append(f.lanes, l)
	return l
}

func (f *File) remove(chosen func(*lane) bool) {
	f.lanes = slices.DeleteFunc(f.lanes, func(l *lane) bool {
		if !chosen(l) {
			return false
		}
		l.drop(len(l.pieces))
		return true
	})
}

// widen is called when a lane's reads have come to another piece.
func (f *File) widen(l *lane, waits bool) {
	if l.window < startingWindow {
		l.window = min(max(4*l.window, shortSkip), startingWindow)
	} else if waits && l.window < f.Bytes {
		l.window += l.window / 2
	}
}

// pieceSize gives a window enough pieces to spread over connections.
func (f *File) pieceSize(l *lane) int64 {
	if f.Bytes == 0 {
		return min(max(l.window, smallestPiece), usualPiece, max(f.Limit/16, smallestPiece))
	}
	window := min(l.window, f.Bytes)
	if distance := l.next - l.start; !l.expected && distance < 2*startingWindow && inFlight.Load() < idleRequests {
		window = min(window, max(4*openingPiece, distance/4))
	}
	return min(max(min(window/4, usualPiece), window/32, smallestPiece), largestPiece)
}

// horizon returns how far a lane may fetch ahead. A reader that has passed Stop may only be ending a
// record, or be far from done, as in UTF-16 text. So it is given as much again as it has gone over.
func (f *File) horizon(l *lane) int64 {
	if f.Stop == 0 || f.Stop >= l.end {
		return l.end
	}
	return min(f.Stop+max(shortSkip, 2*(l.reached-f.Stop)), l.end)
}

// extend requests the lane's next piece, of at least some bytes unless the lane ends first.
func (f *File) extend(l *lane, least int64) {
	p := f.request(l.next, min(max(min(f.pieceSize(l), f.horizon(l)-l.next), least, smallestPiece), l.end-l.next))
	l.pieces, l.next = append(l.pieces, p), p.end()
}

func (f *File) fillWindow(l *lane) {
	window := min(l.window, f.Bytes)
	if !l.expected {
		f.remove(func(other *lane) bool { return !other.expected && f.reads-other.used > staleReads })
		spare := f.Bytes
		for _, other := range f.lanes {
			if other != l && !other.expected {
				spare -= other.next - other.reached
			}
		}
		window = min(window, spare)
	}
	for l.next < f.horizon(l) && l.next-l.reached < window && f.Memory.Used()+f.pieceSize(l) <= f.Limit {
		f.extend(l, 0)
	}
}

// trim drops the pieces that lie behind a read. Threads come a little out of order, so the last stays.
func (f *File) trim(l *lane, offset int64) {
	needed := offset - smallestPiece
	if l.expected {
		needed = offset - f.pieceSize(l)
	} else if len(f.holds) > 0 {
		// A holder that wants little of the file could otherwise keep all of it.
		needed = max(min(needed, slices.Min(f.holds)), offset-f.Bytes-min(largestPiece, f.Limit/8))
	}
	n := 0
	for n < len(l.pieces) && l.pieces[n].end() <= needed {
		n++
	}
	l.drop(n)
}
