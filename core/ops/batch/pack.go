package batch

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ragged"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Pack shares documents among rows of one length. It passes a failed element on as soon as it
// comes. Its position is a checkpoint: for "concat" before the document that begins the row being
// filled, with the count of its tokens in earlier rows, and for the other strategies at the window's start.
type Pack struct {
	ragged.Packing
	Strategy string `json:"strategy"`
	Window   int64  `json:"window"`
	Truncate bool   `json:"truncate"`
}

// The strategies.
const (
	concat  = "concat"   // Lays documents end to end, and splits any that crosses a row's end.
	bestFit = "best_fit" // Splits only a document that is longer than a row.
	whole   = "whole"    // As bestFit, but such a document fails, or with Truncate loses its end.
)

// Traits implements core.Op.
func (p *Pack) Traits() traits.Set {
	set := traits.Set{Flow: traits.Regroup, Split: traits.SplitBefore, Window: p.Window}
	if p.Strategy == concat {
		set.Window = 1
	}
	return set
}

// Describe implements core.Op.
func (p *Pack) Describe(n *core.Node) error {
	if err := p.Check(); err != nil {
		return err
	}
	strategy := p.Strategy
	switch {
	case p.Window < 1:
		return fmt.Errorf("window is %d; it must be 1 or more", p.Window)
	case p.Truncate && strategy != whole:
		return fmt.Errorf(`truncate needs the strategy "whole"; %q splits a long document among rows`, strategy)
	case strategy == bestFit || strategy == whole:
		strategy += fmt.Sprintf(", window=%d", p.Window)
	case strategy != concat:
		return fmt.Errorf(`strategy is %q; it must be "whole", "concat" or "best_fit"`, strategy)
	}
	// Stored plans may hold these very arguments, so only the builders can refuse them.
	if p.MayShiftTwice() {
		n.Warn(`pack: labels gives each token the next as its label, and a Hugging Face model would shift them again. ` +
			`For such a model, use the style "hf". For a loss of your own that takes shifted labels, use the style "plain".`)
	}
	if n.Element != nil {
		packer, err := p.For(n.Element)
		if err != nil {
			return err
		}
		if n.Element = packer.Type; p.Columns.Names() != nil {
			n.ReplaceInput(rewrite.Narrow(n.Inputs[0], p.Columns.Names()))
		}
	}
	if n.Depth = 0; n.Length > 0 {
		n.Length = core.UnknownLength
	}
	entries := fmt.Sprintf("segments=%t, labels=%t", p.Segments, p.Labels)
	if p.Style == ragged.HuggingFace {
		entries = "style=" + p.Style
	}
	if p.Boundaries {
		entries += ", boundaries"
	}
	if p.Truncate {
		entries += ", truncate"
	}
	n.Identify("%s, %d, %s, eos=%s, pad=%s, %s", p.Columns, p.Length, strategy, ops.OrNone(p.EOS), p.Pad, entries)
	return nil
}

// Open implements core.Op.
func (p *Pack) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	mem.SpaceOutCollections()
	run := &packRun{Pack: p, scope: s, held: s.Reserve()}
	if run.replay, err = replayFrom(at); err != nil || p.Strategy != concat && run.within > 0 {
		return nil, core.ErrPosition
	}
	if s.Optimize {
		run.batchRows = s.BatchRows
	}
	s.BatchRows = 0
	packerFor := perType(s, run.adopt)
	// Views keep the last window while the next one fills, as only reading ahead may.
	takesViews := s.Optimize && s.Ahead && p.Strategy == concat && len(p.Columns) == 1
	if from := s.Node.Inputs[0]; takesViews && from.Element != nil && from.Depth == 0 {
		packer, err := packerFor(from.Element)
		if err != nil {
			return nil, err
		}
		s.Hints = core.InputHints{From: from, Lists: func(rows *column.Column) (column.Column, bool) {
			if rows.Type != from.Element {
				return column.Column{}, false
			}
			documents, err := packer.Documents(s.Memory, rows)
			if err != nil {
				return column.Column{}, false
			}
			return documents, true
		}}
	}
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	run.advance, run.used, run.inOrder = run.concatenate, run.within, p.Strategy == concat
	if p.Strategy != concat {
		// The next window is read while this one is written, or all that follows would stall.
		run.advance, input = run.fitWindow, s.ReadAhead(input, int(p.Window))
	}
	run.input = core.NewCursor(screened(s, input, func(rows *column.Column) (column.Column, error) {
		packer, err := packerFor(rows.Type)
		if err != nil {
			return column.Column{}, err
		}
		documents, err := packer.Documents(s.Memory, rows)
		if err == nil && p.Strategy == whole && !p.Truncate {
			if err = packer.CheckFit(&documents); err != nil {
				documents.Release()
				return column.Column{}, err
			}
		}
		return documents, err
	}), at.Input(0))
	return s.Start(s.NativeWork(run.feed, run.close)), nil
}
