package cache

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// A diskCache is what the passes of one dataset share.
type diskCache struct {
	root    string
	inUse   atomic.Pointer[diskcache.Lock] // Keeps the entry from being removed between epochs.
	digests sync.Map                       // By source.
	tokens  sync.Map                       // By segment that this dataset wrote: Segment.Tokens.
	masks   atomic.Pointer[column.Type]    // The input's type, once an entry of version 1 has needed it.
	checked checked
}

func (d *diskCache) keep(lock *diskcache.Lock) { d.inUse.Swap(lock).Release() }

// A diskPass is one pass over a cache on disk. One goroutine at a time uses it.
type diskPass struct {
	*Cache
	scope    *core.Scope
	entry    *diskcache.Entry
	segments []*diskcache.Segment // Those that this pass reads, which need not all be published.
	finished bool
	repaired map[*diskcache.Segment]bool

	dependencies diskcache.Dependencies // Of segments.
	reads        *diskcache.Recorder
	seeded       bool // The seed is part of the fingerprint.
	transparent  bool // The functions are known to open no file unseen.
	differed     bool // An entry was passed over, because an element came out differently.

	corruption *core.CorruptionFlag
	withdrawn  bool // The entry has been emptied because of them. Its files last until the pass ends.
}

// begin starts a pass over the entry that is up to date.
func (c *Cache) begin(s *core.Scope) (*diskPass, error) {
	p := &diskPass{Cache: c, scope: s, corruption: s.WatchCorruption(), repaired: map[*diskcache.Segment]bool{}}
	fingerprint := c.fingerprint(s)
	if s.Context.Err() != nil {
		return nil, context.Cause(s.Context)
	}
	p.seeded = slices.ContainsFunc(fingerprint, func(part diskcache.Part) bool { return part.Name == seedPart })
	p.startRecording()
	if err := p.findEntry(fingerprint); err != nil {
		return nil, err
	}
	s.RestoreInputResultTypes(p.entry.Returns)
	ops.AddSourceLocations(s)
	return p, nil
}

func (p *diskPass) close() {
	if p.withdrawn && p.entry.Claimed() {
		_ = p.entry.Replace() // If this fails, the next writer deletes the files.
	}
	p.entry.Close()
}

// adopt takes the segments that can be trusted. A failure that an earlier program stored is good
// enough to skip, but one that will be raised is tried again: its cause may have been fixed, and
// an exception must come as itself.
func (p *diskPass) adopt() {
	p.segments, p.finished = slices.Clone(p.entry.Segments), p.entry.Finished
	for i, segment := range p.segments {
		if tokens, own := p.disk.tokens.Load(segment.File); own {
			segment.Tokens = tokens.([]int64)
		} else if segment.Failures > 0 && !p.scope.IgnoringErrors {
			p.segments, p.finished = p.segments[:i], false
			return
		}
	}
}

// before returns the count of the elements before a segment, and the input's position there.
func (p *diskPass) before(segment int) (elements int64, at *core.Position) {
	for _, earlier := range p.segments[:segment] {
		elements, at = elements+earlier.Elements, earlier.Position
	}
	return elements, at
}

// stream returns the elements from a number on: those that are stored, and then the input's.
func (p *diskPass) stream(first int64) core.Stream {
	stored, _ := p.before(len(p.segments))
	stream := p.read(p.scope, func(index core.Index) core.Index { return index }, min(first, stored))
	filling := p.finished
	return ops.Produce(func(emit core.Emit) error {
		c, err := stream.Next()
		if errors.Is(err, io.EOF) && !filling {
			stream.Close()
			stream, filling = ops.Renumbered(p.fill(p.entry.Claimed()), stored, first), true
			return nil
		} else if err == nil {
			emit(c)
		}
		return err
	}, func() {
		stream.Close()
		p.close()
	})
}

// byIndex finishes the cache, and returns its elements as arrange orders them.
func (p *diskPass) byIndex(s *core.Scope, arrange func(core.Index) core.Index, at *core.Position) (core.Stream, error) {
	var first int64
	opened := false
	defer func() {
		if !opened {
			p.close()
		}
	}()
	err := at.Read(&first)
	if err == nil && !p.finished {
		err = ops.Drain(p.fill(true))
	}
	if err != nil {
		return nil, err
	}
	opened = true
	return core.OnClose(p.read(s, arrange, first), p.close), nil
}
