package core

import (
	"context"
	"sync"
	"time"

	"headrace/core/tune"
)

// A Limiter lets only so many streams be read at once: a fixed number, or a tunable's width.
type Limiter struct {
	scope   *Scope
	tunable *tune.Tunable
	tokens  chan struct{} // Holds one for each turn that is free.

	mu            sync.Mutex
	width, issued int
}

// NewLimiter returns a limiter of a width or, if it is tuned, of at most that width. It must be closed.
func (s *Scope) NewLimiter(width int, tuned bool) *Limiter {
	l := &Limiter{scope: s, tokens: make(chan struct{}, width)}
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
func (l *Limiter) ApplySetting(to tune.Setting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.width = to.Width; l.issued < l.width; l.issued++ {
		l.tokens <- struct{}{}
	}
}

func (l *Limiter) enter(ctx context.Context) error {
	for {
		if err := await(ctx, l.tokens, nil); err != nil {
			return err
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
func (l *Limiter) Next(ctx context.Context, input Stream) (c *Chunk, err error) {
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
func (l *Limiter) Close() {
	if l.tunable != nil {
		l.tunable.Detach(l)
		l.tunable.Open.Add(-1)
	}
}
