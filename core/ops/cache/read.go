package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// damaged takes the place of the elements of a fetch that met damage. It goes no further than read.
var damaged = core.Errorf(core.InternalError, "cache: a segment is damaged")

// read returns the stored elements from a place on, as arrange orders them. At a damaged segment it
// stops, repairs that, and goes on from the same place. Repairing runs the input, so it cannot be done
// by the job that met the damage, which holds one of the run's threads.
func (p *diskPass) read(s *core.Scope, arrange func(core.Index) core.Index, next int64) core.Stream {
	var stream core.Stream
	var damage atomic.Pointer[diskcache.Damage]
	open := func(s *core.Scope) (core.Stream, error) {
		reader := p.entry.NewReader(s, p.segments, ops.PlainLocation)
		reader.Masks = p.disk.masks.Load()
		stored := core.Index{Len: reader.Len(), Table: core.Table{RowBytes: reader.RowBytes(), Sweep: reader.Sweep()}}
		stored.Fetch = func(rows []int64, emit core.Emit) {
			if found := reader.Fetch(rows, emit); found != nil {
				damage.CompareAndSwap(nil, found)
				emit(&core.Chunk{Fault: damaged})
			}
		}
		return ops.ReadByIndex(s, arrange(stored), &core.Position{Counts: []int64{next}})
	}
	stop := func() {
		if stream != nil {
			stream.Close()
		}
		stream = nil
	}
	return ops.Produce(func(emit core.Emit) (err error) {
		if stream == nil {
			if stream, err = s.Branch(open); err != nil {
				return err
			}
		}
		c, err := stream.Next()
		if err != nil {
			return err
		} else if c.Fault != damaged {
			next += int64(c.Len())
			emit(c)
			return nil
		}
		if stop(); s.Context.Err() != nil {
			return context.Cause(s.Context)
		}
		return p.repair(damage.Swap(nil))
	}, stop)
}

// repair replaces a segment: with what another process has made of it, or else from the input.
func (p *diskPass) repair(damage *diskcache.Damage) error {
	i, bad, writer := damage.Segment, p.segments[damage.Segment], p.entry.Claimed()
	problem := fmt.Sprintf("%s is damaged (%s)", filepath.Join(p.entry.Folder, bad.File), damage.Cause)
	if p.repaired[bad] {
		return core.Errorf(core.DataError, "cache: %s, though it has just been written. Check the disk, or use another path.", problem)
	}
	if err := p.entry.Claim(); err != nil {
		return err
	}
	if !writer {
		defer p.entry.Unclaim()
	}
	first, at := p.before(i)
	listed := slices.IndexFunc(p.entry.Segments, func(s *diskcache.Segment) bool { return s.File == bad.File })
	if other := p.entry.Replacement(first, bad); listed < 0 && other != nil {
		p.segments[i] = other
		return nil
	}
	p.scope.Notices.Log("cache: " + problem + ", so its elements are being made again.")
	published := p.entry.Claimed() && listed >= 0
	made, err := p.remake(bad, first, at, published)
	switch {
	case errors.Is(err, errUnrepeatable):
		if published {
			p.entry.Segments, p.entry.Finished = nil, false
			_ = p.entry.Replace() // If this fails, the next run meets the same damage.
		}
		return core.Errorf(core.DataError, "cache: %s, and %s. Run again, and the whole cache will be rebuilt.", problem, err)
	case err != nil:
		return err
	}
	if p.segments = slices.Replace(p.segments, i, i+1, made...); !published {
		return nil
	}
	p.entry.Segments = slices.Replace(p.entry.Segments, listed, listed+1, made...)
	return p.entry.Replace()
}

var errUnrepeatable = errors.New("the steps before the cache no longer give the elements that it held")

// remake runs the input for the elements of one segment.
func (p *diskPass) remake(bad *diskcache.Segment, first int64, at *core.Position, published bool) (made []*diskcache.Segment, _ error) {
	input, err := p.scope.ReadInput(at)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	r := segmentWriter{diskPass: p, next: first, published: published, sealed: func(segment *diskcache.Segment) error {
		made, p.repaired[segment] = append(made, segment), true
		return nil
	}}
	var keys uint32
	for end := first + bad.Elements; r.next < end && err == nil; {
		var c *core.Chunk
		if c, err = input.Take(int(end - r.next)); err == nil {
			keys, err = diskcache.SumKeys(keys, c), r.add(c)
			c.Release()
		}
	}
	if errors.Is(err, io.EOF) || err == nil && keys != bad.Keys {
		err = errUnrepeatable
	}
	if err != nil && r.writer != nil {
		r.writer.Discard()
		r.writer = nil
	}
	err = cmp.Or(err, r.seal())
	return made, err
}
