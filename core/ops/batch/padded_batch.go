package batch

import (
	"encoding/json"
	"math"

	"headrace/core"
	"headrace/core/ragged"
	"headrace/core/traits"
)

// PaddedBatch groups consecutive elements, and pads them to one shape. It works as a single bucket
// with no window, and has that step's position. An input that is a batch becomes one example.
type PaddedBatch struct {
	Size   int             `json:"n" plan:"required"`
	Drop   bool            `json:"drop_remainder"`
	Shapes json.RawMessage `json:"padded_shapes"`
	ragged.PadOptions
}

func (p *PaddedBatch) padding(n *core.Node) ragged.Padding {
	return ragged.Padding{Shapes: p.Shapes, PadOptions: p.PadOptions, ForModel: n.MadeLabels}
}

// Traits implements core.Op.
func (p *PaddedBatch) Traits() traits.Set {
	return traits.Set{Flow: traits.Batch, Size: int64(p.Size), Ranks: traits.PositionsAlike, Split: traits.SplitBefore}
}

// Describe implements core.Op.
func (p *PaddedBatch) Describe(n *core.Node) error {
	if err := describePadding(n, p.padding(n)); err != nil {
		return err
	}
	return (&Batch{Size: p.Size, DropRemainder: p.Drop}).Describe(n)
}

// describePadding turns n's properties into those of the padded members of a batch.
func describePadding(n *core.Node, padding ragged.Padding) error {
	if err := padding.Check(); err != nil {
		return err
	}
	axes := padding.Axes.Layout()
	if n.Depth = 0; n.Element != nil {
		padder, err := padding.For(n.Element)
		if err != nil {
			return err
		}
		if padding.TeachesPadding(n.Element) {
			n.Warn(`%s: "labels" has no padding value of its own, so a language model would learn its padding. `+
				`Pass padding_values={"labels": -100}, or whichever value your loss ignores.`, n.Name)
		}
		n.Element, axes = padder.Type, padder.Layout()
	}
	n.Identify("padded_shapes=%s, padding_values=%s%s", canonical(padding.Shapes, "null"), canonical(padding.Values, "0"), padding.Layout()+axes)
	return nil
}

// canonical words an argument the same however a plan writes it, or leaves it out.
func canonical(argument json.RawMessage, absent string) string {
	if text := ragged.Canonical(argument); text != "null" {
		return text
	}
	return absent
}

// Open implements core.Op.
func (p *PaddedBatch) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	only := &Buckets{Sizes: []int{p.Size}, DropRemainder: p.Drop || s.JoinsUnequalLanes(), Window: math.MaxInt64}
	return only.open(s, at, p.padding(s.Node))
}
