package combine

import (
	"context"
	"sync"
	"time"

	"headrace/core"
	"headrace/core/tune"
)

// A limiter lets only so many streams be read at once: a fixed number, or a tunable's width.
type limiter struct {
	scope   *core.Scope
	tunable *tune.Tunable
	tokens  chan struct{} // Holds one for each turn that is free.

	mu            sync.Mutex
	width, issued int
}

// newLimiter returns a limiter of a width or, if it is tuned, of at most that width. It must be closed.
func newLimiter(s *core.Scope, width int, tuned bool) *limiter {
	l := &limiter{scope: s, tokens: make(chan struct{}, width)}
	if !tuned {
		l.ApplySetting(tune.Setting{Width: width})
		return l
	}
	l.tunable = s.Tunable(tune.Threads, width)
	l.tunable.Attach(l)
	l.tunable.Open.Add(1)
	return l
}

// ApplySetting implements tune.Listener.
func (l *limiter) ApplySetting(to tune.Setting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.width = to.Width; l.issued < l.width; l.issued++ {
		l.tokens <- struct{}{}
	}
}

func (l *limiter) enter(ctx context.Context) error {
	for {
		select {
		case <-l.tokens:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		l.mu.Lock()
		surplus := l.issued > l.width
		if surplus {
			l.issued--
		}
		l.mu.Unlock()
		if !surplus {
			return nil
		}
	}
}

// Next waits for a turn, and then reads a stream that is open in ctx.
func (l *limiter) Next(ctx context.Context, input core.Stream) (c *core.Chunk, err error) {
	asked := tune.Now()
	err = l.enter(ctx)
	if l.scope.Stage.WaitedSince(asked); err != nil {
		return nil, err
	}
	defer func() { l.tokens <- struct{}{} }()
	if l.tunable == nil {
		return input.Next()
	}
	start, elements := tune.Now(), 0
	l.tunable.Running.Add(1)
	if c, err = input.Next(); err == nil {
		elements = c.Len()
	}
	l.tunable.Running.Add(-1)
	l.tunable.Finished(elements, time.Since(start))
	return c, err
}

// Close takes the limiter off its tunable.
func (l *limiter) Close() {
	if l.tunable != nil {
		l.tunable.Detach(l)
		l.tunable.Open.Add(-1)
	}
}

// A limitedStream takes a turn for each Next.
type limitedStream struct {
	core.Stream
	context context.Context
	limiter *limiter
}

func (s *limitedStream) Next() (*core.Chunk, error) { return s.limiter.Next(s.context, s.Stream) }
