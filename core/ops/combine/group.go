package combine

import (
	"errors"
	"math/rand/v2"
	"sync"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Group is the source of the elements that GroupByWindow has collected for one call of its function. They stay
// in the engine, and the function knows them by a handle. Its position is the count of elements so far.
type Group struct {
	Handle int64 `json:"handle" plan:"required"`
}

type lentGroup struct {
	run   *core.Run // That knows the elements' origins.
	parts []*core.Chunk
}

var lentGroups = struct {
	sync.Mutex
	byHandle map[int64]lentGroup
}{byHandle: map[int64]lentGroup{}}

var errGroupGone = errors.New("its elements are gone. A window of group_by_window can be read only while reduce_func " +
	"runs, and by the dataset that reduce_func returns")

// lend consumes parts, and keeps them under a handle until takeBack is called. A handle is random, so that a cache
// of a group is never taken for that of another.
func lend(run *core.Run, parts []*core.Chunk) (handle int64, takeBack func()) {
	handle = rand.Int64N(1 << 53)
	lentGroups.Lock()
	defer lentGroups.Unlock()
	lentGroups.byHandle[handle] = lentGroup{run, parts}
	return handle, func() {
		lentGroups.Lock()
		defer lentGroups.Unlock()
		delete(lentGroups.byHandle, handle)
		core.ReleaseAll(parts)
	}
}

// borrow returns new references to the group's parts.
func (g *Group) borrow() (lentGroup, error) {
	lentGroups.Lock()
	defer lentGroups.Unlock()
	lent, ok := lentGroups.byHandle[g.Handle]
	if !ok {
		return lent, errGroupGone
	}
	own := lentGroup{run: lent.run}
	for _, part := range lent.parts {
		own.parts = append(own.parts, part.Retain())
	}
	return own, nil
}

// Traits implements core.Op.
func (*Group) Traits() traits.Set { return traits.Set{Flow: traits.Source} }

// Describe implements core.Op.
func (g *Group) Describe(n *core.Node) error {
	group, err := g.borrow()
	if err != nil {
		return err
	}
	defer core.ReleaseAll(group.parts)
	n.Element, n.Length = group.parts[0].Data.Type, 0
	for _, part := range group.parts {
		if n.Length += int64(part.Len()); part.Data.Type != n.Element {
			n.Element = nil // Only some have masks.
		}
	}
	return nil
}

// Open implements core.Op.
func (g *Group) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var done int64
	if err := at.Read(&done); err != nil || done > s.Node.Length {
		return nil, core.ErrPosition
	}
	group, err := g.borrow()
	if err != nil {
		return nil, core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
	}
	if group.run != s.Run { // The function iterates over its window.
		records, first := ops.NewTagger(s, "", ops.ElementsOf("a window")), int64(0)
		for _, part := range group.parts {
			part.Tags.Release()
			first += int64(records.LabelFrom(s, part, first).Len())
		}
	}
	return ops.Renumbered(core.StreamOf(group.parts...), 0, done), nil
}
