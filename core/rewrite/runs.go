package rewrite

import (
	"fmt"
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// A RunReader is a source that is not read by index, but may be able to read any run of its records.
type RunReader interface {
	ShareReader

	// CheckRuns says why it cannot read runs of about a length, and adds any warning to n. inOrder says that later
	// steps choose records by their places, which must then be those in the files.
	CheckRuns(n *core.Node, length int64, inOrder bool) error

	// PrepareRuns gets ready to read such runs. Ranks that share that work begin at files of their own.
	PrepareRuns(s *core.Scope, length int64, rank core.RankShare) (Runs, error)
}

// Runs says how a source's runs are read.
type Runs struct {
	Index   core.Index // Of its records. If it has no Fetch, the source takes InputHints.Runs.
	Groups  []int64    // If set, the lengths of the stretches of records that are stored apart.
	Release func()     // If set, it frees the index.
}

// A LengthChecker is an Indexer that was made for an input of one length, which only a run may be able to confirm.
type LengthChecker interface{ CheckLength(input int64) error }

func checkLength(n *core.Node, input int64) error {
	if op, ok := n.Op.(LengthChecker); ok {
		return op.CheckLength(input)
	}
	return nil
}

// A RunInput is the input of a step that reads runs. Each list of steps begins with the earliest.
type RunInput struct {
	Source  *core.Node   // It is read by index, or is a RunReader.
	Steps   []*core.Node // All that follow it.
	Subsets []*core.Node // Those that choose records by their places.
	Splits  []*core.Node // The splits by rank, which follow those.
	Selects bool         // Some step drops or orders columns.
}

// RunsBefore returns the input of a step, or why its runs cannot be read.
func RunsBefore(n *core.Node) (*RunInput, error) {
	in := &RunInput{}
	for n = n.Inputs[0]; in.Source == nil; {
		_, projects := n.Op.(Projector)
		_, reads := n.Op.(RunReader)
		t := &n.Traits
		switch {
		case t.ByRank && in.Subsets == nil:
			in.Splits = slices.Insert(in.Splits, 0, n)
		case t.Flow == traits.PassThrough || projects && len(n.Inputs) == 1:
			in.Selects = in.Selects || projects
		case n.Indexed || reads:
			in.Source = n
			continue
		case keptBy(n) != nil && !t.ByRank && (t.Flow == traits.Subset || t.Flow == traits.Prefix):
			in.Subsets = slices.Insert(in.Subsets, 0, n)
		default:
			return nil, fmt.Errorf("blocks reads runs at random places, and %s can only be read from its start. Put the shuffle "+
				"straight after a reader of files or a source that is read by index, with at most random_split, take, skip, "+
				"shard, select and then split_by_rank between them. Or leave blocks out", n.Name)
		}
		in.Steps, n = slices.Insert(in.Steps, 0, n), n.Inputs[0]
	}
	return in, nil
}

// Reader returns the source, which must not be read by index.
func (in *RunInput) Reader() RunReader { return in.Source.Op.(RunReader) }

// Records returns the input's length if it is that of a reader's counted files, or else core.UnknownLength.
func (in *RunInput) Records() int64 {
	if in.Source.Indexed || in.Subsets != nil || in.Splits != nil {
		return core.UnknownLength
	}
	return in.Reader().Records()
}

// Kept applies the subsets to the source's index.
func (in *RunInput) Kept(s *core.Scope, index core.Index) (core.Index, error) {
	for _, n := range in.Subsets {
		if err := checkLength(n, index.Len); err != nil {
			return index, err
		}
		index = n.Op.(core.Indexer).Index(s.Within(n.Sized(keptBy(n)(index.Len), &core.Node{Op: knownIndex{index: index}})))
	}
	return index, nil
}

// takesRuns reports whether a split takes one stretch of a step's runs.
func takesRuns(split *core.Node) bool {
	reader := stepBefore(split)
	return reader != nil && reader.Traits.ReadsRuns
}
