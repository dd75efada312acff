package normalizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"headrace/core/media/text/ascii"
	"headrace/core/media/text/chars"
)

// precompiled applies a SentencePiece character map, in the reference's way rather than SentencePiece's.
//
// It takes one grapheme cluster at a time. A short cluster is replaced as a whole by what its shortest prefix in the map
// becomes, so the rest of it is lost. In any other cluster, each character is looked up by itself.
type precompiled struct {
	trie         []uint32 // A double array, in the format of the library darts-clone.
	replacements []byte   // Each ends with a zero.
	graphemes    *chars.Graphemes
	table        *ascii.Table
	plain        chars.Set // Characters beyond ASCII that the map leaves alone, and that do not join each other.
}

const maxShortCluster, maxReplacement = 5, 1 << 10 // In bytes.

// newPrecompiled reads the trie's size in bytes, the trie, and then the replacements.
func newPrecompiled(charsmap []byte) (*precompiled, error) {
	damaged := errors.New("its precompiled_charsmap is empty or damaged")
	if len(charsmap) < 4 {
		return nil, damaged
	}
	units, rest := int(binary.LittleEndian.Uint32(charsmap)/4), charsmap[4:]
	if units == 0 || 4*units > len(rest) || !utf8.Valid(rest[4*units:]) {
		return nil, damaged
	}
	for replacement := range bytes.SplitSeq(rest[4*units:], []byte{0}) {
		if len(replacement) > maxReplacement {
			return nil, damaged
		}
	}
	p := &precompiled{trie: make([]uint32, units), replacements: rest[4*units:], graphemes: chars.LoadGraphemes()}
	for i := range p.trie {
		p.trie[i] = binary.LittleEndian.Uint32(rest[4*i:])
	}
	p.table = ascii.NewTable(func(c byte) []byte {
		to, _ := p.next([]byte{c}, true)
		return to
	})
	p.table['\r'] = ascii.Stop // With a line feed, it is the only cluster of two ASCII characters.
	var encoded []byte
	for r := rune(utf8.RuneSelf); r < utf8.RuneError; r++ {
		encoded = utf8.AppendRune(encoded[:0], r)
		if _, mapped := p.lookUp(encoded); !mapped && p.graphemes.IsBase(r) {
			p.plain.Add(r, r)
		}
	}
	return p, nil
}

// lookUp returns what the shortest prefix of a key becomes.
func (p *precompiled) lookUp(key []byte) ([]byte, bool) {
	const label, hasLeaf, value = 1<<31 | 0xFF, 1 << 8, 1<<31 - 1
	offset := func(unit uint32) int { return int(unit >> 10 << (unit & (1 << 9) >> 6)) }
	node := offset(p.trie[0])
	for _, c := range key {
		if node ^= int(c); c == 0 || node >= len(p.trie) || p.trie[node]&label != uint32(c) {
			break
		}
		unit := p.trie[node]
		if node ^= offset(unit); unit&hasLeaf != 0 && node < len(p.trie) {
			rest := p.replacements[min(int(p.trie[node]&value), len(p.replacements)):]
			to, _, _ := bytes.Cut(rest, []byte{0})
			return to, true
		}
	}
	return nil, false
}

// next returns what the start of the rest of a cluster becomes, and how many bytes that replaces.
func (p *precompiled) next(cluster []byte, isWhole bool) (to []byte, size int) {
	_, size = utf8.DecodeRune(cluster)
	key := cluster[:size]
	if isWhole && len(cluster) <= maxShortCluster {
		key = cluster
	}
	if to, ok := p.lookUp(key); ok {
		return to, len(key)
	}
	return cluster[:size], size
}

func (p *precompiled) apply(src []byte, s *Scratch) ([]byte, bool) {
	dst := s.output()
	for len(src) > 0 && len(dst) <= s.limit() {
		var n int
		if src[0] < utf8.RuneSelf {
			if dst, n = p.table.Translate(dst, src); n > 0 && n < len(src) && p.mayJoin(src[n:]) {
				dst, n = dst[:len(dst)-1], n-1
			}
		} else {
			n = p.plainRun(src)
			dst = append(dst, src[:n]...)
		}
		if src = src[n:]; n > 0 {
			continue
		}
		end := p.graphemes.First(src)
		for at := 0; at < end && len(dst) <= s.limit(); {
			to, size := p.next(src[at:end], at == 0)
			dst, at = append(dst, to...), at+size
		}
		src = src[end:]
	}
	return dst, true
}

// mayJoin reports whether the first character of a text may be in one cluster with a plain one before it.
func (p *precompiled) mayJoin(text []byte) bool {
	r, _ := utf8.DecodeRune(text)
	return r >= utf8.RuneSelf && !p.plain.Has(r)
}

// plainRun returns the length of the plain characters with which a text starts, if each is a whole cluster.
func (p *precompiled) plainRun(text []byte) int {
	last, end := 0, 0
	for end < len(text) && text[end] >= utf8.RuneSelf {
		r, size := utf8.DecodeRune(text[end:])
		if !p.plain.Has(r) {
			return last
		}
		last, end = end, end+size
	}
	return end
}

// New characters take the old ones in order, and the last edit takes any that are left. If there is no edit yet, the
// reference forgets them.
func (p *precompiled) lead(src []byte, lead int, s *Scratch) int {
	edits := s.edits[:0]
	for start, aligned := 0, 0; start < len(src) && aligned <= lead && len(edits) <= s.limit()/16; {
		end := start + p.graphemes.First(src[start:])
		for at := start; at < end; {
			to, size := p.next(src[at:end], at == start)
			left := utf8.RuneCount(src[at : at+size])
			for _, r := range string(to) {
				taken := min(left, 1)
				edits, left, aligned = append(edits, edit{utf8.RuneLen(r), taken}), left-taken, aligned+taken
			}
			if len(edits) > 0 {
				edits[len(edits)-1].taken += left
			}
			at += size
		}
		start = end
	}
	s.edits = edits
	return leadAfter(edits, src[:lead])
}
