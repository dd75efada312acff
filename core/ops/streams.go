package ops

import (
	"errors"
	"io"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
)

// Produce returns the stream of the chunks that next emits, until it returns an error.
func Produce(next func(core.Emit) error, close func()) core.Stream {
	return &producer{produce: next, close: close}
}

type producer struct {
	produce func(core.Emit) error
	close   func()
	ready   []*core.Chunk
	err     error
}

func (p *producer) Next() (*core.Chunk, error) {
	for len(p.ready) == 0 {
		if p.err != nil {
			return nil, p.err
		}
		p.err = p.produce(func(c *core.Chunk) { p.ready = append(p.ready, c) })
	}
	c := p.ready[0]
	p.ready[0], p.ready = nil, p.ready[1:]
	return c, nil
}

func (p *producer) Close() {
	p.close()
	core.ReleaseAll(p.ready)
}

// WithCounts returns the mark of a step whose counts are the same all through a chunk.
func WithCounts(input core.Mark, counts ...int64) core.Mark {
	return func(i int) *core.Position { return core.At(input(i), counts...) }
}

// Skipping returns input without the first n elements, which a restore has to make again.
func Skipping(input core.Stream, n int64) core.Stream {
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		if n == 0 {
			emit(c)
			return nil
		}
		dropped := int(min(n, int64(c.Len())))
		if n -= int64(dropped); dropped < c.Len() {
			emit(c.Slice(dropped, c.Len()))
		}
		c.Release()
		return nil
	})
}

// WithRunningCount returns the mark of a step that keeps the count of its input's elements.
func WithRunningCount(input core.Mark, before int64) core.Mark {
	return func(i int) *core.Position { return core.At(input(i), before+int64(i)+1) }
}

// Renumbered returns the elements of a stream from first on, where its own first has the number done.
func Renumbered(input core.Stream, done, first int64) core.Stream {
	return Skipping(core.Each(input, func(chunk *core.Chunk, emit core.Emit) error {
		chunk.Mark = core.Counting(done)
		done += int64(chunk.Len())
		emit(chunk)
		return nil
	}), max(first-done, 0))
}

// Drain reads a stream to its end, and closes it.
func Drain(stream core.Stream) error {
	defer stream.Close()
	for {
		c, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		c.Release()
	}
}

// EmitKept emits some of c's elements, in order, each with the position that it had.
func EmitKept(s *core.Scope, c *core.Chunk, kept []column.Pick, emit core.Emit) {
	if len(kept) == c.Len() {
		emit(c.Retain())
		return
	}
	mark := c.Mark
	core.Gather(s.Memory, []*core.Chunk{c}, kept, func(i int) *core.Position { return mark(kept[i].Row()) }, emit)
}

// EmitAll passes a job's chunks on together, so that the consumer is woken once.
func EmitAll(chunks []*core.Chunk, emit core.Emit) {
	for _, c := range chunks {
		emit(c)
	}
}

// MoveTime counts the time since start, which one step's job has spent, as another step's.
func MoveTime(start time.Time, from, to *core.Scope) {
	spent := time.Since(start)
	to.Stage.Worked(start, spent)
	from.Stage.Waited(start, spent)
}

// OpenAhead opens the step's input, reading ahead. A stage's workers feed themselves, so the input would
// otherwise stand still during each job.
func OpenAhead(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	return s.ReadAhead(input, 0), nil
}
