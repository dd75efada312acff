package transform

import (
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// RandomMap is Map by a function that is also given random words for each element. They depend on
// the step's seed, the epoch, the pass and the element's key alone. Its position is its input's.
type RandomMap struct {
	hostfn.Calls
	Seed *int64 `json:"seed"`
}

// Traits implements core.Op.
func (m *RandomMap) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Ranks: traits.InLockstep, Split: traits.SplitAnywhere, Code: m.Code(), Neutral: hostfn.NeutralArguments}
}

// Describe implements core.Op.
func (m *RandomMap) Describe(n *core.Node) error {
	n.AddDraw(m.Seed)
	n.Identify("seed=%s", ops.OrNone(m.Seed))
	return m.DescribeCalls(n)
}

// Open implements core.Op.
func (m *RandomMap) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	seed := s.PassSeed(m.Seed, 0)
	return m.OpenCalls(s, at, &seed)
}
