package unigram

import (
	"bytes"
	"slices"

	"headrace/core/media/text/wordcache"
)

// A word keeps its punctuation, as in `self.read(path),`, so most of the time would go to words that no cache has seen.
// Their parts are far more common. A word is therefore cut between any two bytes that are together in no token. Every
// path passes through such a place, so in exact arithmetic each part has a best path of its own.
//
// The reference rounds its sums, and so what came before a part can decide a tie within it. A part's path is used only
// if it wins by more than rounding could change. Otherwise the part is a close call, and its word is searched whole.

const (
	// In the cache, each id is packed with the number of bytes that it stands for, which leads back to its word.
	perByte   = 1 << 21
	closeCall = perByte - 1 // The one id of such a part.

	maxCutWord = 1<<31/perByte - 1 // In bytes. Longer words are searched whole.
	batchBytes = 16 << 10
)

// A cutTable has 1 for each pair of bytes between which a word is cut.
type cutTable [1 << 16]uint8

func newCutTable() *cutTable { return (*cutTable)(slices.Repeat([]uint8{1}, len(cutTable{}))) }

// join prevents cuts within a text.
func (t *cutTable) join(text ...byte) {
	for i := 1; i < len(text); i++ {
		t[int(text[i-1])<<8|int(text[i])] = 0
	}
}

// allowCuts takes a table in which the tokens are joined, and the text of the unknown token.
func (m *Model) allowCuts(t *cutTable, unknown []byte) {
	if m.Size() > closeCall {
		return
	}
	// Neighbouring unknown tokens become one, so they must lie in one part.
	var edges []byte
	for c := range 256 {
		if _, ok := m.tokens.Lookup([]byte{byte(c)}); !ok || bytes.HasPrefix(unknown, []byte{byte(c)}) || bytes.HasSuffix(unknown, []byte{byte(c)}) {
			edges = append(edges, byte(c))
		}
	}
	for _, a := range edges {
		for _, b := range edges {
			t.join(a, b)
		}
	}
	// A path has at most maxCutWord sums, each of which is off by at most 2⁻⁵³ of the largest. Four such errors can add
	// up, those of two paths here and in the reference, and the margin is twice that.
	largest := maxCutWord * max(slices.Max(m.scores), -m.unknownScore)
	m.cuts, m.margin = t, 8*maxCutWord*largest*0x1p-53
}

// Append appends the ids of the words text[starts[i]:ends[i]]. The cache must serve nothing but this method.
func (e *Encoder) Append(ids []int32, text []byte, starts, ends []int32, cache *wordcache.Cache) (_ []int32, err error) {
	if e.cuts == nil {
		return cache.Append(ids, text, starts, ends, e)
	}
	for n := 0; len(starts) > 0 && err == nil; starts, ends = starts[n:], ends[n:] {
		if n = e.cut(text, starts, ends); n == 0 {
			ids, err = e.AppendWord(ids, text[starts[0]:ends[0]])
			n = 1
		} else if e.packed, err = cache.Append(e.packed[:0], text, e.partStarts, e.partEnds, (*partEncoder)(e)); err == nil {
			ids, err = e.unpack(ids, text, starts, ends)
		}
	}
	return ids, err
}

// cut finds the parts of a batch of words, up to the first that is too long, and returns the number of words.
func (e *Encoder) cut(text []byte, starts, ends []int32) (words int) {
	cuts, n := e.cuts, 0
	room := min(int(ends[len(ends)-1]-starts[0]), batchBytes) + 1
	partStarts, partEnds := slices.Grow(e.partStarts[:0], room)[:room], slices.Grow(e.partEnds[:0], room)[:room]
	for ; words < len(starts); words++ {
		start, end := starts[words], ends[words]
		if end-start > maxCutWord || end-starts[0] > batchBytes {
			break
		}
		partStarts[n] = start
		pair := uint16(text[start])
		for _, c := range text[start+1 : end] { // Each place is written, and kept only if it is a cut.
			pair, start = pair<<8|uint16(c), start+1
			partEnds[n], partStarts[n+1] = start, start
			n += int(cuts[pair])
		}
		partEnds[n] = end
		n++
	}
	e.partStarts, e.partEnds = partStarts[:n], partEnds[:n]
	return words
}

// A partEncoder gives the packed ids of a part.
type partEncoder Encoder

// AppendWord implements wordcache.Model.
func (p *partEncoder) AppendWord(ids []int32, part []byte) ([]int32, error) {
	e := (*Encoder)(p)
	if err := e.search(part); err != nil {
		return ids, err
	}
	for end := len(part); end > 0; end -= int(e.best[end].size) {
		if e.best[end].isClose {
			return append(ids, closeCall+perByte*int32(len(part))), nil
		}
	}
	return e.appendBest(ids, part, perByte), nil
}

// unpack appends the ids of the words whose parts have been encoded.
func (e *Encoder) unpack(ids []int32, text []byte, starts, ends []int32) (_ []int32, err error) {
	packed, word := e.packed, 0
	for at := int32(0); len(packed) > 0 && err == nil; word++ { // at counts bytes from the start of that word.
		ids = slices.Grow(ids, len(packed))
		n, size := unpackSure(ids[len(ids):][:len(packed)], packed)
		if n == len(packed) {
			return ids[:len(ids)+n], nil
		}
		for at = size; at >= ends[word]-starts[word]; word++ {
			at -= ends[word] - starts[word]
		}
		for ; at > 0; at -= packed[n] / perByte {
			n--
		}
		ids, err = e.AppendWord(ids[:len(ids)+n], text[starts[word]:ends[word]])
		for packed = packed[n:]; at < ends[word]-starts[word]; packed = packed[1:] {
			at += packed[0] / perByte
		}
	}
	return ids, err
}

// unpackSure unpacks up to the first close call, and returns how many ids and bytes that is.
func unpackSure(ids, packed []int32) (n int, size int32) {
	for i, p := range packed {
		if p&closeCall == closeCall {
			return i, size
		}
		ids[i], size = p&closeCall, size+int32(uint32(p)/perByte)
	}
	return len(packed), size
}
