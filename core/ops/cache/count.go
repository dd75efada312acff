package cache

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Count follows a cache on disk. It yields the number of its elements if it is finished and up to date, and
// otherwise nothing. It never fills the cache. Its position is the count so far.
type Count struct{}

// A counted step can tell how many elements it has stored.
type counted interface {
	storedLength(s *core.Scope) (int64, error)
}

// Traits implements core.Op.
func (*Count) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (*Count) Describe(n *core.Node) error {
	if _, ok := n.Inputs[0].Op.(counted); !ok || !n.Inputs[0].Traits.OnDisk {
		return errors.New("it counts what a cache on disk holds, so it must come straight after cache(path)")
	}
	n.Properties = core.Properties{
		Element: column.Scalar(column.Int64), Length: core.UnknownLength,
		Options: n.Options, DefaultSeed: n.DefaultSeed, RandomSteps: n.RandomSteps, CallsHost: n.CallsHost,
	}
	return nil
}

// Open implements core.Op.
func (*Count) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var first int64
	if err := at.Read(&first); err != nil {
		return nil, err
	}
	tagger := ops.NewTagger(s, "", core.Location{ID: s.Node.Name, Describe: func(int64) string { return "the cache's length" }})
	return ops.Renumbered(ops.Produce(func(emit core.Emit) error {
		input := s.Node.Inputs[0]
		length, err := input.Op.(counted).storedLength(s.Within(input))
		if err != nil {
			return err
		} else if length != core.UnknownLength {
			emit(tagger.LabelFrom(s, &core.Chunk{Data: column.FromValues(s.Memory, column.Int64, []int64{length})}, 0))
		}
		return io.EOF
	}, func() {}), 0, first), nil
}

// storedLength makes the checks with which a pass begins, so that a cache that is out of date has no length.
func (c *Cache) storedLength(s *core.Scope) (int64, error) {
	s.Epoch, s.Pass = 0, 0
	// A pass would claim an entry that is not there, and make its folder.
	if s.Node.Ranks.Lanes.Apart || len(diskcache.Variants(c.disk.root, c.fingerprint(s))) == 0 {
		return core.UnknownLength, nil
	}
	pass, err := c.begin(s)
	if err != nil {
		return 0, err
	}
	defer pass.close()
	if !pass.finished {
		return core.UnknownLength, nil
	}
	length, _ := pass.before(len(pass.segments))
	return length, nil
}
