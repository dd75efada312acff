package remote

import (
	"headrace/core"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// ActorShare is the part of its input that one of OnRay's actors runs. It lasts as long as the actor, and
// so does any cache in it. Its position is that of the steps which rewrite.ShareOf gives.
type ActorShare struct {
	Workers int             `json:"workers" plan:"required"`
	Number  int             `json:"index" plan:"required"`
	Build   rewrite.Builder `json:"-"`

	whole *core.Node
}

// Traits implements core.Op.
func (*ActorShare) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (h *ActorShare) Describe(n *core.Node) error {
	part, _, err := rewrite.ShareOf(n.Inputs[0], h.Number, h.Workers, h.Build)
	if err != nil {
		return err
	}
	h.whole, n.Length = n.Inputs[0], part.Length
	n.ReplaceInput(part)
	// Every actor has the consumer's seed and rank, and the consumer has checked both.
	n.NeedsSeed, n.Ranks = "", core.Ranks{}
	return nil
}

// Open implements core.Op.
func (*ActorShare) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return s.OpenInput(at)
}
