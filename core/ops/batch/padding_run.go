package batch

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// A paddingRun makes the jobs that pad groups of elements. A step that embeds it chooses the groups.
type paddingRun struct {
	replay
	scope     *core.Scope
	input     *core.Cursor
	held      admission.Reservation
	padderFor func(*column.Type) (*ragged.Padder, error)
	advance   func() error // Reads some input, and may add to ready.

	ready []paddedGroup
	err   error // Follows ready.
}

func newPaddingRun(s *core.Scope, at *core.Position, padding ragged.Padding) (run paddingRun, err error) {
	run = paddingRun{scope: s, held: s.Reserve(), padderFor: perType(s, padding.For)}
	run.replay, err = replayFrom(at)
	return run, err
}

// screen returns the cursor over an input that was opened for the position at. See screenWith for measure.
func (r *paddingRun) screen(input core.Stream, at *core.Position, measure func(*column.Column) (column.Column, error)) *core.Cursor {
	input = screened(r.scope, input, r.screenWith(measure))
	if at == nil { // The rest of an input, after a restore, may well have one length.
		input = &axisCheckedStream{Stream: input, step: r.scope.Node.Name, padderFor: r.padderFor}
	}
	return core.NewCursor(input, at.Input(0))
}

// screenWith returns the function that blames the rows which could join no batch: those that measure blames,
// and those that cannot be padded.
func (r *paddingRun) screenWith(measure func(*column.Column) (column.Column, error)) func(*column.Column) (column.Column, error) {
	return func(rows *column.Column) (column.Column, error) {
		padder, err := r.padderFor(rows.Type)
		if err != nil {
			return column.Column{}, err
		}
		lengths, err := measure(rows)
		if lengths.Release(); err == nil {
			err = padder.Check(rows)
		}
		if err != nil {
			return column.Column{}, err
		}
		return rows.Retain(), nil
	}
}

// queue consumes an output, and keeps it unless it came before the restore. If next is not nil, the step can
// begin again there afterwards.
func (r *paddingRun) queue(g paddedGroup, next *checkpoint) (err error) {
	fresh := r.give(g.picks == nil)
	if next != nil {
		r.checkpoint = *next
	}
	if g.after = r.reached(); g.picks != nil {
		g.padder, err = r.padderFor(g.parts[0].Data.Type)
	}
	if fresh && err == nil {
		r.ready = append(r.ready, g)
	} else {
		core.ReleaseAll(g.parts)
	}
	return err
}

func (r *paddingRun) close() {
	r.input.Close()
	r.held.Clear()
	releaseGroups(r.ready)
}

// A paddedGroup is the members of one batch, or one failed element.
type paddedGroup struct {
	parts []*core.Chunk
	picks []column.Pick // The chunk being sorted is not in parts yet, but has the next number.
	kept  int           // How many of picks are in parts.
	bytes int           // That are reserved for parts.

	padder *ragged.Padder
	after  checkpoint
}

func (r *paddingRun) feed() (core.Job, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return nil, r.ending(r.err)
		}
		r.err = r.advance()
	}
	n := 0
	for size := 0; n < len(r.ready) && size < regroupBytes; n++ {
		if g := &r.ready[n]; g.picks != nil {
			last := g.parts[len(g.parts)-1]
			size += last.Size() / last.Len() * len(g.picks)
		}
	}
	groups := slices.Clone(r.ready[:n])
	clear(r.ready[:n])
	r.ready = r.ready[n:]
	return func(emit core.Emit) error {
		defer releaseGroups(groups)
		for i := range groups {
			out, err := groups[i].pad(r.scope)
			if err != nil {
				return err
			}
			after := groups[i].after
			out.Mark = func(int) *core.Position { return after.position() }
			emit(out)
		}
		return nil
	}, nil
}

// pad returns the batch, or the failed element.
func (g *paddedGroup) pad(s *core.Scope) (*core.Chunk, error) {
	if g.picks == nil {
		return g.parts[0].Retain(), nil
	}
	out := &core.Chunk{Lead: g.parts[0].Tag(g.picks[0].Row()).Derived(0)}
	rows, tags := make([]*column.Column, len(g.parts)), make([]*column.Column, len(g.parts))
	for i, part := range g.parts {
		if rows[i], tags[i] = &part.Data, &part.Tags; rows[i].Type != rows[0].Type {
			return nil, core.Errorf(core.PlanError, "%s: some elements are %s and others %s. Give them one type first, "+
				"with cast() or output_signature=", s.Node.Name, rows[0].Type, rows[i].Type)
		}
	}
	data, err := g.padder.Pad(s.Memory, rows, g.picks, s.MemoryLimit)
	if size := ragged.TooLarge(0); errors.As(err, &size) {
		return nil, overpadded(s, len(g.picks), int64(min(size, 1<<62)))
	}
	out.Data, out.Tags, out.Depth = data, core.JoinTags(s.Memory, tags, g.picks), 1
	return out, nil
}

// overpadded words the error for a batch of count elements that would take size bytes.
func overpadded(s *core.Scope, count int, size int64) error {
	over, cures := "2^31 values", "Cut long elements first, or pad them to a smaller shape"
	// Half is left for the elements themselves. A value takes at least a byte.
	if fits := int64(float64(count) * float64(min(s.MemoryLimit/2, math.MaxInt32)) / float64(size)); fits > 0 {
		cures = fmt.Sprintf("Use a batch of %d or fewer, or cut long elements first", fits)
	}
	if size > s.MemoryLimit {
		over, cures = "the memory limit of "+tune.FormatBytes(s.MemoryLimit), cures+". Or else raise memory_limit"
	}
	return core.Errorf(core.MemoryError, "%s: a padded batch of %d would take %s, which is over %s. %s.",
		s.Node.Name, count, tune.FormatBytes(size), over, cures)
}

func releaseGroups(groups []paddedGroup) {
	for _, g := range groups {
		core.ReleaseAll(g.parts)
	}
}
