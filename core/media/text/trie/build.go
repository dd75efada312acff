package trie

import (
	"fmt"
	"math/bits"
	"slices"
)

// These limits bound the trie's memory, and the time that each byte of a text can take. A token's size fits in 16 bits.
const (
	maxTokenBytes = 1 << 12
	maxTotalBytes = 1 << 26
)

// A Builder collects tokens. Its zero value is ready.
type Builder struct {
	text   []byte
	tokens []token

	slots     Trie
	used      []uint64 // A bit for each slot.
	end       int      // No slot from here on is used.
	firstFree int      // The words of used before this one are full, or too far back to search.
	sorted    []token
}

type token struct{ start, end, id int32 } // start moves on as the token's bytes are placed.

// Add adds a token, whose id must not be negative. If it is added twice, the later id holds.
func (b *Builder) Add(text []byte, id int32) error {
	if len(text) > maxTokenBytes {
		return fmt.Errorf("token %d has %d bytes, and more than %d are not supported", id, len(text), maxTokenBytes)
	}
	if len(b.text)+len(text) > maxTotalBytes {
		return fmt.Errorf("a vocabulary of more than %d bytes is not supported", maxTotalBytes)
	}
	b.tokens = append(b.tokens, token{int32(len(b.text)), int32(len(b.text) + len(text)), id})
	b.text = append(b.text, text...)
	return nil
}

// Build returns the trie. The builder cannot be used again.
func (b *Builder) Build() Trie {
	b.slots, b.sorted = make(Trie, 0, len(b.text)/3), make([]token, len(b.tokens))
	b.take(0, 0) // A free slot's parent is 0, so no node may be.
	b.take(int(Root), 0)
	b.place(Root, b.tokens)
	return slices.Clone(b.slots[:b.end+256])
}

// place builds what lies beneath a node, from the tokens that pass through it. It goes depth first, which keeps the
// rest of a rare token close together.
func (b *Builder) place(n Node, tokens []token) {
	for len(tokens) == 1 && b.label(tokens[0]) >= 0 { // Most nodes belong to one token.
		c := b.label(tokens[0])
		base := b.findBase([]int{c})
		b.slots[n].base = int32(base)
		b.take(base+c, n)
		n = Node(base + c)
		tokens[0].start++
	}
	b.sort(tokens)
	for len(tokens) > 0 && b.label(tokens[0]) < 0 {
		b.slots[n].id, tokens = tokens[0].id, tokens[1:]
	}
	if len(tokens) == 0 {
		return
	}
	labels := make([]int, 0, 8)
	for _, t := range tokens {
		if c := b.label(t); len(labels) == 0 || c != labels[len(labels)-1] {
			labels = append(labels, c)
		}
	}
	base := b.findBase(labels)
	b.slots[n].base = int32(base)
	for _, c := range labels {
		b.take(base+c, n)
	}
	for _, c := range labels {
		count := 0
		for ; count < len(tokens) && b.label(tokens[count]) == c; count++ {
			tokens[count].start++
		}
		b.place(Node(base+c), tokens[:count])
		tokens = tokens[count:]
	}
}

// label returns a token's next byte, or -1 at its end.
func (b *Builder) label(t token) int {
	if t.start == t.end {
		return -1
	}
	return int(b.text[t.start])
}

// sort orders tokens by their labels, and keeps the order of those with the same.
func (b *Builder) sort(tokens []token) {
	if len(tokens) < 24 {
		slices.SortStableFunc(tokens, func(x, y token) int { return b.label(x) - b.label(y) })
		return
	}
	b.countingSort(tokens)
}

func (b *Builder) countingSort(tokens []token) {
	var places [258]int32
	for _, t := range tokens {
		places[b.label(t)+2]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	for _, t := range tokens {
		place := &places[b.label(t)+1]
		b.sorted[*place] = t
		*place++
	}
	copy(tokens, b.sorted)
}

// findBase returns a base at which the slots of all labels are free. It tries 64 at a time, and only near the end, so
// that building takes linear time.
func (b *Builder) findBase(labels []int) int {
	const window = 1024
	b.firstFree = max(b.firstFree, (b.end-window)/64)
	for b.used[b.firstFree] == ^uint64(0) {
		b.firstFree++
	}
	for base := max(64*b.firstFree-labels[0], 0); ; base += 64 {
		var taken uint64
		for _, c := range labels {
			word, shift := (base+c)/64, uint(base+c)%64
			if taken |= b.used[word]>>shift | b.used[word+1]<<(64-shift); taken == ^uint64(0) {
				break
			}
		}
		if taken != ^uint64(0) {
			return base + bits.TrailingZeros64(^taken)
		}
	}
}

// take uses a slot, and keeps enough free ones beyond the end for findBase and Child to read.
func (b *Builder) take(i int, parent Node) {
	b.end = max(b.end, i+1)
	for len(b.slots) < b.end+512 {
		b.slots, b.used = append(b.slots, make(Trie, 64)...), append(b.used, 0)
	}
	b.slots[i] = slot{parent: parent, id: -1}
	b.used[i/64] |= 1 << (i % 64)
}
