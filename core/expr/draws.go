package expr

import (
	"hash/fnv"
	"math/bits"
	"slices"
)

// Saved states depend on which seed each expression gets, and on every number that a Generator gives.

// Draws makes an expression random when its Op embeds it, and gives it the arguments "seed" and "draw".
type Draws struct {
	Seed *int64 `json:"seed"`
	// JSON can only repeat an expression that a formula uses twice, so the copies carry one number here, and draw alike.
	Draw *int `json:"draw" expr:"neutral"`

	place int    // In Tree.Seeds.
	salt  uint64 // A hash of the name, so that a crop and a flip that share a seed are still independent.
}

func (d *Draws) draws() *Draws { return d }

// Draws returns nil unless the expression is random.
func (n *Node) Draws() *Draws {
	if op, ok := n.Op.(interface{ draws() *Draws }); ok {
		return op.draws()
	}
	return nil
}

// IsRandom reports whether the expression, or any beneath it, is random.
func (n *Node) IsRandom() bool {
	return n.Draws() != nil || slices.ContainsFunc(n.Operands, (*Node).IsRandom)
}

// Generator returns the random numbers of one of r's rows. They depend on the expression's seed, the epoch and the
// element's key, and so never on threads, chunks or restores.
func (d *Draws) Generator(r *Run, row int) Generator { return d.From(r.draw(d.place, row)) }

// From returns the generator of a row whose seed is known.
func (d *Draws) From(seed uint64) Generator { return Generator(seed ^ d.salt) }

// Seeds has an entry for each random expression, in the order written: its explicit seed, or nil.
// One that shares another's draw keeps its entry, so that sharing moves no other seed.
func (t *Tree) Seeds() (seeds []*int64) {
	for _, n := range t.nodes {
		if d := n.Draws(); d != nil {
			seeds = append(seeds, d.Seed)
		}
	}
	return seeds
}

// placeDraws gives each random expression its entry of Seeds, or that of the first with its Draw.
func (t *Tree) placeDraws() {
	next, shared := 0, map[int]int{}
	var visit func(n *Node)
	visit = func(n *Node) {
		for _, operand := range n.Operands {
			if isStructure(n) {
				clear(shared) // Each entry of a tuple or dict is a formula of its own.
			}
			visit(operand)
		}
		d := n.Draws()
		if d == nil {
			return
		}
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(n.Name())) // A hash never fails.
		d.place, d.salt, next = next, hash.Sum64(), next+1
		if d.Draw != nil {
			if first, seen := shared[*d.Draw]; seen {
				d.place = first
			}
			shared[*d.Draw] = d.place
		}
	}
	visit(t.root)
}

// A Generator is SplitMix64.
type Generator uint64

// Next draws 64 bits.
func (g *Generator) Next() uint64 {
	*g += 0x9e3779b97f4a7c15
	z := uint64(*g)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Uniform draws from [lo, hi). The conversion keeps arm64 from fusing the product with the sum.
func (g *Generator) Uniform(lo, hi float64) float64 {
	return lo + float64((hi-lo)*(float64(g.Next()>>11)*0x1p-53))
}

// Below draws from 0 to n-1.
func (g *Generator) Below(n int) int {
	high, _ := bits.Mul64(g.Next(), uint64(n))
	return int(high)
}
