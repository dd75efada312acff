package rewrite

import (
	"headrace/core"
	"headrace/core/traits"
)

// A ShareReader is a source that can read one rank's run of its records, as Scope.RankShare asks.
type ShareReader interface {
	// Records returns how many it has, or core.UnknownLength while a file is not counted.
	Records() int64
}

// ReaderBefore returns the reader whose records reach n in their order, but for splits by rank, or nil.
// A split can be pushed down to it.
func ReaderBefore(n *core.Node) ShareReader {
	if n = stepBefore(n); n == nil {
		return nil
	}
	reader, _ := n.Op.(ShareReader)
	return reader
}

// Countable reports whether n is a reader whose length is unknown until its files have been scanned.
func Countable(n *core.Node) bool {
	_, reads := n.Op.(ShareReader)
	return reads && len(n.Inputs) == 0 && n.Length == core.UnknownLength
}

// stepBefore returns the source, or the step that reads runs, whose elements reach n in that way, or nil.
func stepBefore(n *core.Node) *core.Node {
	for n = n.Inputs[0]; len(n.Inputs) > 0 && !n.Traits.ReadsRuns; n = n.Inputs[0] {
		if _, projects := n.Op.(Projector); !projects && n.Traits.Flow != traits.PassThrough && !n.Traits.ByRank {
			return nil
		}
	}
	return n
}
