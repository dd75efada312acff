package tokenizer

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"headrace/core/media/text/chars"
)

// A matcher finds added tokens in a text: the leftmost first, and the longest of those that start there.
//
// Ordinary text has few or none, so the time goes into passing over it. The tokens of a real vocabulary begin with only
// a few different bytes. For each, the matcher searches for what all its tokens start with, such as "<|", at the speed
// of bytes.Index. Only there does it look into the trie.
type matcher struct {
	nodes    []trieNode           // The first is the root.
	prefixes [][]byte             // What all tokens beneath each of the root's edges start with.
	pairs    [1 << 16 / 64]uint64 // The pairs of bytes at which a token can start, if there are too many prefixes.
	matchRules
}

type matchRules struct {
	splitSpecial bool // Special tokens are passed over, and so become ordinary text.
	version2     bool // As in tokenizers 1.0, matching goes on inside a refused word, and after stripped white space.
}

// mostPrefixes is about how many searches cost as much as testing each pair of bytes.
const mostPrefixes = 8

type trieNode struct {
	labels   []byte
	children []int32
	token    *addedToken
}

func newMatcher(rules matchRules) *matcher {
	return &matcher{nodes: make([]trieNode, 1), matchRules: rules}
}

func (m *matcher) empty() bool { return len(m.prefixes) == 0 }

// insert adds a token, and returns the one that had its spelling already, if any.
func (m *matcher) insert(spelling string, token addedToken) (earlier *addedToken) {
	at := int32(0)
	for _, b := range []byte(spelling) {
		node := &m.nodes[at]
		if edge := bytes.IndexByte(node.labels, b); edge >= 0 {
			at = node.children[edge]
			continue
		}
		at = int32(len(m.nodes))
		node.labels, node.children = append(node.labels, b), append(node.children, at)
		m.nodes = append(m.nodes, trieNode{})
	}
	earlier, m.nodes[at].token = m.nodes[at].token, &token

	edge := bytes.IndexByte(m.nodes[0].labels, spelling[0])
	if edge == len(m.prefixes) {
		m.prefixes = append(m.prefixes, []byte(spelling))
	}
	shared := 0
	for shared < min(len(spelling), len(m.prefixes[edge])) && spelling[shared] == m.prefixes[edge][shared] {
		shared++
	}
	m.prefixes[edge] = m.prefixes[edge][:shared]

	for second := range 256 {
		if pair := int(spelling[0])<<8 | second; len(spelling) == 1 || spelling[1] == byte(second) {
			m.pairs[pair/64] |= 1 << (pair % 64)
		}
	}
	return earlier
}

// longest returns the longest token that text starts with, or nil.
func (m *matcher) longest(text []byte) (token *addedToken, length int) {
	node := &m.nodes[0]
	for i, b := range text {
		edge := slices.Index(node.labels, b)
		if edge < 0 {
			break
		}
		if node = &m.nodes[node.children[edge]]; node.token != nil {
			token, length = node.token, i+1
		}
	}
	return token, length
}

// A search is one pass of a matcher over a text.
type search struct {
	*matcher
	text      []byte
	at        int               // Where matching goes on.
	taken     int               // The end of the last token, with its white space.
	endOfRun  int               // The end of the last run of white space that was measured.
	nextPlace [mostPrefixes]int // One more than where each prefix comes next, or 0 until it is looked for.
}

// next returns the plain text before the next token, and that token. At the end, it returns the rest and nil.
func (s *search) next() (plain []byte, token *addedToken) {
	text := s.text
	for s.skipToCandidate(); s.at < len(text); s.skipToCandidate() {
		token, length := s.longest(text[s.at:])
		start, end := s.at, s.at+length
		s.at += max(length, 1)
		if token == nil || token.Special && s.splitSpecial {
			continue
		}
		if token.SingleWord && touchesWord(text, start, end) {
			if s.version2 {
				s.at = start + 1
			}
			continue
		}
		if token.LStrip {
			start = s.taken + len(bytes.TrimRightFunc(text[s.taken:max(start, s.taken)], unicode.IsSpace))
		}
		if token.RStrip {
			// Matching goes on inside the white space, so one run of it may be met many times.
			if end > s.endOfRun {
				s.endOfRun = len(text) - len(bytes.TrimLeftFunc(text[end:], unicode.IsSpace))
			}
			if end = s.endOfRun; s.version2 {
				s.at = end
			}
		}
		if start < end {
			plain, s.taken = text[min(s.taken, start):start], end
			return plain, token
		}
	}
	return text[s.taken:], nil
}

// skipToCandidate moves on to where a token may start, or to the end.
func (s *search) skipToCandidate() {
	text, at := s.text, s.at
	if len(s.prefixes) > mostPrefixes {
		for ; at+1 < len(text); at++ {
			if pair := uint(text[at])<<8 | uint(text[at+1]); s.pairs[pair/64]>>(pair%64)&1 != 0 {
				break
			}
		}
		s.at = at
		return
	}
	s.at = len(text)
	for i, prefix := range s.prefixes {
		if s.nextPlace[i] <= at {
			s.nextPlace[i] = len(text) + 1
			if offset := bytes.Index(text[at:], prefix); offset >= 0 {
				s.nextPlace[i] = at + offset + 1
			}
		}
		s.at = min(s.at, s.nextPlace[i]-1)
	}
}

func touchesWord(text []byte, start, end int) bool {
	before, _ := utf8.DecodeLastRune(text[:start])
	after, _ := utf8.DecodeRune(text[end:])
	return start > 0 && chars.Word().Has(before) || end < len(text) && chars.Word().Has(after)
}
