package pretokenizer

import (
	"unicode/utf8"

	"headrace/core/media/text/ascii"
	"headrace/core/media/text/chars"
)

// A classCutter sorts characters into those that it drops, those that it marks and the rest. A word is a run of one
// kind. It works on masks that have a bit for each byte, so that no branch depends on a word's length.
type classCutter struct {
	dropped, marked           chars.Set
	asciiDropped, asciiMarked ascii.Set
	isolates                  bool // Each marked character is a word by itself.
}

func cutByClass(dropped, marked chars.Set, isolates bool) step {
	c := &classCutter{dropped, marked, ascii.NewSet(dropped.Has), ascii.NewSet(marked.Has), isolates}
	return cutEach(c.cut)
}

func (c *classCutter) cut(out *Words, start, end int, s *Scratch) {
	text := out.Text[start:end]
	masks := s.newMasks(len(text), 3)
	n := len(masks) / 3
	dropped, marked, inner := masks[:n], masks[n:2*n], masks[2*n:] // inner has the later bytes of marked characters.
	c.asciiDropped.Masks(dropped, text)
	if c.marked != nil {
		c.asciiMarked.Masks(marked, text)
	}
	for at := 0; at < len(text); {
		if text[at] < utf8.RuneSelf {
			at += ascii.Prefix(text[at:])
			continue
		}
		r, size := utf8.DecodeRune(text[at:])
		if c.dropped.Has(r) {
			setBits(dropped, at, at+size)
		} else if c.marked.Has(r) {
			setBits(marked, at, at+size)
			setBits(inner, at+1, at+size)
		}
		at += size
	}
	dropped[n-1] |= ^uint64(0) << (len(text) % 64)

	starts, ends := dropped, marked
	var lastKept, lastMarked uint64
	for i := range n {
		kept, mark := ^dropped[i], marked[i]
		afterKept, cuts := kept<<1|lastKept, mark^(mark<<1|lastMarked)
		if c.isolates {
			cuts |= mark &^ inner[i]
		}
		starts[i], ends[i] = kept&(^afterKept|cuts), afterKept&(^kept|cuts)
		lastKept, lastMarked = kept>>63, mark>>63
	}
	out.Starts, out.Ends = ascii.AppendPlaces(out.Starts, starts, start), ascii.AppendPlaces(out.Ends, ends, start)
}

// newMasks returns room for some masks, one after another. Each is clear, and has a bit for each byte and for the end.
func (s *Scratch) newMasks(bytes, count int) []uint64 {
	s.masks = append(s.masks[:0], make([]uint64, count*(bytes/64+1))...)
	return s.masks
}

func setBits(masks []uint64, from, to int) {
	for i := from; i < to; i++ {
		masks[i/64] |= 1 << (i % 64)
	}
}
