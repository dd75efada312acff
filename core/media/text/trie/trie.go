// Package trie finds the tokens of a vocabulary with which a text starts, at one read of memory for each byte.
package trie

import "unsafe"

// A Trie is an immutable double array: the child of a node by the byte c is at the node's base plus c, if the node
// there names it as its parent.
type Trie []slot

type slot struct {
	base   int32
	parent Node
	id     int32 // Of the token that ends here, or negative.
}

// A Node stands for a prefix of some token.
type Node int32

// Root stands for the empty prefix.
const Root Node = 1

// Child returns the node that follows n by one byte, if there is one.
func (t Trie) Child(n Node, c byte) (Node, bool) {
	child := Node(t[n].base) + Node(c)
	return child, t[child].parent == n
}

// ID returns the id of the token that a node spells, or a negative number.
func (t Trie) ID(n Node) int32 { return t[n].id }

// Find returns the node of a prefix, if some token has it.
func (t Trie) Find(prefix []byte) (n Node, ok bool) {
	n, ok = Root, true
	for i := 0; ok && i < len(prefix); i++ {
		n, ok = t.Child(n, prefix[i])
	}
	return n, ok
}

// Lookup returns the id of a token.
func (t Trie) Lookup(token []byte) (int32, bool) {
	n, ok := t.Find(token)
	return t.ID(n), ok && t.ID(n) >= 0
}

// Bytes returns the memory that the trie holds.
func (t Trie) Bytes() int { return cap(t) * int(unsafe.Sizeof(slot{})) }
