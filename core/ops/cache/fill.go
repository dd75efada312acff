package cache

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// fill returns the elements after those that are stored, and stores them too if keep is set.
func (p *diskPass) fill(keep bool) core.Stream {
	return core.Lazy(func() (core.Stream, error) {
		first, at := p.before(len(p.segments))
		p.dependencies.Probes = slices.DeleteFunc(slices.Clone(p.dependencies.Probes), func(probe diskcache.Probe) bool { return probe.Element > first })
		if err := p.guessReads(); err != nil {
			return nil, err
		}
		input, err := p.scope.Branch(func(s *core.Scope) (core.Stream, error) { return ops.OpenAhead(s, at) })
		if err != nil || !keep {
			return input, err
		}
		f := &diskFillStream{input: input, began: time.Now()}
		f.segmentWriter = segmentWriter{diskPass: p, next: first, published: p.entry.Claimed(), sealed: func(segment *diskcache.Segment) error {
			p.segments = append(p.segments, segment)
			return p.publish()
		}}
		return f, nil
	})
}

// publish makes this pass's segments the entry's, if it is the writer.
func (p *diskPass) publish() error {
	if !p.entry.Claimed() {
		return nil
	} else if p.corruption.File() != "" {
		return p.withdraw()
	}
	if reads := p.reads.Take(); len(reads) > 0 {
		list, err := p.entry.WriteReads(reads)
		if err != nil {
			p.entry.Unclaim() // No later manifest may leave these out.
			return err
		}
		p.dependencies.Reads = append(slices.Clip(p.dependencies.Reads), list)
	}
	p.entry.Dependencies = p.dependencies
	kept := len(p.entry.Segments) <= len(p.segments) && slices.Equal(p.entry.Segments, p.segments[:len(p.entry.Segments)])
	p.entry.Segments, p.entry.Finished, p.entry.Returns = slices.Clone(p.segments), p.finished, p.scope.InputResultTypes()
	if kept {
		return p.entry.Publish()
	}
	return p.entry.Replace()
}

// withdraw empties the entry, since any of its segments, even an earlier pass's, may hold suspect records.
func (p *diskPass) withdraw() error {
	if p.withdrawn {
		return nil
	}
	warnNotKept(p.scope, p.corruption.File())
	p.withdrawn, p.entry.Segments, p.entry.Finished = true, nil, false
	p.entry.Dependencies = diskcache.Dependencies{}
	return p.entry.Publish()
}

// A segmentWriter writes consecutive elements to segments.
type segmentWriter struct {
	*diskPass
	published bool
	sealed    func(*diskcache.Segment) error
	next      int64
	writer    *diskcache.Writer
	opened    time.Time
	after     core.Point
}

// add borrows c.
func (w *segmentWriter) add(c *core.Chunk) (err error) {
	if c.Fault != nil && !c.Fault.OfElement() {
		return c.Fault
	}
	if w.writer != nil && !w.writer.Fits(c) {
		err = w.seal()
	}
	if err == nil && w.writer == nil {
		w.opened = time.Now()
		w.writer, err = w.entry.NewWriter(w.scope.Run, w.next, w.Compression != nil, w.published)
	}
	if err != nil {
		return err
	}
	writer := w.writer
	w.writer = nil // Whatever goes wrong, a segment with part of a chunk is never sealed.
	if err := core.Safely(func() error { return writer.Add(c) }); err != nil {
		writer.Discard()
		return err
	}
	w.writer, w.next, w.after = writer, w.next+int64(c.Len()), c.Mark.After(c.Len()-1)
	return nil
}

func (w *segmentWriter) seal() error {
	writer := w.writer
	if w.writer = nil; writer == nil {
		return nil
	}
	segment, err := writer.Seal(w.after.Position())
	if err != nil {
		return err
	}
	if segment.Failures > 0 && w.published {
		w.disk.tokens.Store(segment.File, segment.Tokens)
	}
	return w.sealed(segment)
}

// segmentBytes is the size at which a segment ends.
var segmentBytes = sync.OnceValue(func() int64 {
	if size, err := strconv.ParseInt(os.Getenv("HEADRACE_SEGMENT_BYTES"), 10, 64); err == nil {
		return size
	}
	return 256 << 20
})

// A diskFillStream is the input, which it stores as it passes.
type diskFillStream struct {
	segmentWriter
	input core.Stream
	began time.Time
}

func (f *diskFillStream) Next() (*core.Chunk, error) {
	c, err := f.input.Next()
	if f.corruption.File() != "" && !f.withdrawn {
		if err := f.publish(); err != nil {
			if c != nil {
				c.Release()
			}
			return nil, err
		}
	}
	if errors.Is(err, io.EOF) {
		if err := f.finish(); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	if f.Function != nil {
		f.addProbes(c, f.next)
	}
	if err = f.add(c); err == nil && f.due() {
		err = f.seal()
	}
	if err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

// due ends a segment by time too, so that a kill costs a slow input a tenth of its work at most.
func (f *diskFillStream) due() bool {
	timeout := min(max(time.Since(f.began)/10, time.Second), time.Minute)
	return f.writer.Plain >= segmentBytes() || time.Since(f.opened) > timeout
}

func (f *diskFillStream) finish() error {
	if err := f.noteChanges(); err != nil {
		return err // The entry stays claimed, so that Close can publish the last segment.
	}
	if !f.withdrawn {
		defer f.entry.Unclaim()
	}
	if f.finished = true; f.writer == nil {
		return f.publish()
	}
	return f.seal()
}

func (f *diskFillStream) Close() {
	f.input.Close()
	if err := f.seal(); err != nil {
		f.scope.Notices.Log(err.Error())
	}
}
