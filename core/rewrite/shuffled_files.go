package rewrite

import (
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// A reader of tar or text files learns its length only from a scan, so the plan cannot mark it Indexed. But
// shuffle() must see all of its input in any case. So where it follows such a reader, the records' offsets are
// found first, and the steps around the shuffle then act on row numbers.
//
// Elements and positions are those of the shuffle in memory, so each run may choose either way.

// A SeekingReader is a source of files whose records may be read by index, once it has found their offsets.
type SeekingReader interface {
	// MaySeek reports whether it can, as far as the format and the files' names tell.
	MaySeek() bool

	// FindIndex returns the index of the records that Open would give in the same scope, and what frees it.
	// It returns nil if they are to be streamed. Ranks that share the work begin at files of their own.
	FindIndex(s *core.Scope, rank core.RankShare) (index *core.Index, release func(), err error)
}

// A Partition is an Arranger that a cache's shuffle must not take for one, since stored positions say otherwise.
type Partition interface {
	core.Indexer

	// PartOf returns its length, for an input's.
	PartOf(length int64) int64
}

// ShuffledFiles returns the steps from n back to a reader, if n gives the elements of a shuffle() that may
// read them by index.
func ShuffledFiles(n *core.Node) (chain []*core.Node) {
	for shuffled := false; !n.Indexed; n = n.Inputs[0] {
		chain = append(chain, n)
		if reader, ok := n.Op.(SeekingReader); ok && shuffled && reader.MaySeek() {
			return chain
		}
		switch _, projects := n.Op.(Projector); {
		case len(n.Inputs) != 1:
			return nil
		case projects || n.Traits.Flow == traits.PassThrough:
		case keptBy(n) == nil:
			return nil
		case n.Traits.Flow == traits.Reorder && n.Traits.Size == traits.All:
			shuffled = true
		case !shuffled || n.Traits.Flow != traits.Subset: // What follows a take() does not need all the files.
			return nil
		}
	}
	return nil
}

// keptBy returns the function that gives a step's length for its input's, or nil if it cannot act on row numbers.
func keptBy(n *core.Node) func(int64) int64 {
	if n.Traits.Index != traits.Renumbers {
		return nil
	} else if op, ok := n.Op.(Arranger); ok {
		return op.Kept
	} else if op, ok := n.Op.(Partition); ok {
		return op.PartOf
	}
	return nil
}

// An IndexReader streams some of an index. Its positions count the index's elements that have been passed.
type IndexReader func(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error)

// OpenShuffledFiles opens a step whose position is that of a shuffle(): the shuffle itself, or a step that keeps
// some of its elements. shuffled is the dataset that read is given the index of. It returns no stream if that
// is not to be read by index.
func OpenShuffledFiles(s *core.Scope, shuffled *core.Node, at *core.Position, read IndexReader) (core.Stream, error) {
	chain := ShuffledFiles(shuffled)
	var window, done int64
	if chain == nil {
		return nil, nil
	} else if at.Read(&window, &done) != nil || window > 1 || window == 1 && done > 0 {
		return nil, core.ErrPosition
	} else if window == 1 {
		return core.StreamOf(), nil
	}
	rank := core.RankShare{World: 1}
	if split, ok := s.Node.Op.(core.RankSplitter); ok {
		rank = split.RankShare()
	}
	index, release, err := indexOfChain(s, chain, rank)
	if index == nil {
		return nil, err
	}
	if at != nil {
		at = &core.Position{Counts: []int64{done}}
	}
	total := index.Len
	if done > 0 && done >= total {
		release()
		return nil, core.ErrPosition
	}
	stream, err := s.OpenFor(chain, func(s *core.Scope) (core.Stream, error) { return read(s, *index, at) })
	if err != nil {
		release()
		return nil, err
	}
	return core.OnClose(core.Each(stream, func(c *core.Chunk, emit core.Emit) error {
		counting := c.Mark
		c.Mark = func(i int) *core.Position {
			if done := counting(i).Counts[0]; done < total {
				return core.At(nil, 0, done)
			}
			return core.At(nil, 1, 0)
		}
		emit(c)
		return nil
	}), release), nil
}

func indexOfChain(s *core.Scope, chain []*core.Node, rank core.RankShare) (*core.Index, func(), error) {
	reading := s.Within(chain[len(chain)-1])
	var steps []*core.Node
	for _, n := range chain[:len(chain)-1] {
		switch split, splits := n.Op.(core.RankSplitter); {
		case n.Traits.Flow == traits.PassThrough:
		case !splits || ReaderBefore(n) == nil:
			steps = append(steps, n)
		case split.RankShare().World > 1: // The reader cuts the rank's run itself.
			share := s.Within(n).Share()
			share.Then, reading.RankShare = reading.RankShare, &share
		}
	}
	index, release, err := reading.Node.Op.(SeekingReader).FindIndex(reading, rank)
	if index == nil {
		return nil, nil, err
	}
	for _, n := range slices.Backward(steps) {
		if err := checkLength(n, index.Len); err != nil {
			release()
			return nil, nil, err
		}
		length, input := index.Len, &core.Node{Op: knownIndex{index: *index}, Properties: n.Inputs[0].Properties}
		if input.Length = length; keptBy(n) != nil {
			length = keptBy(n)(length)
		}
		*index = n.Op.(core.Indexer).Index(s.Within(n.Sized(length, input)))
	}
	return index, release, nil
}
