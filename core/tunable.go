package core

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"headrace/core/tune"
)

// A Tunable joins the streams of one stage to the tuner, over all of the stage's passes: they feed its
// meter, and follow its setting.
type Tunable struct {
	tune.Meter
	tunableKey
	first    int  // The width that it has if nothing has been learnt.
	pooled   bool // Its streams divide the width between them, rather than have it each.
	setting  atomic.Pointer[tune.Setting]
	jobBytes atomic.Int64 // See Parallel.

	mu        sync.Mutex
	listeners map[settingListener]struct{}
}

type tunableKey struct {
	stage *tune.Stage
	step  string // Within a dataset that a function returned, or else empty.
	class tune.Class
	most  int
}

func (k tunableKey) historyName() string {
	return fmt.Sprint(k.stage.Name, "/", k.step, "/", k.class, "/", k.most)
}

type settingListener interface{ applySetting(tune.Setting) }

// Width returns how many jobs may run at once.
func (d *Tunable) Width() int { return d.setting.Load().Width }

func (d *Tunable) set(to tune.Setting) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.setting.Store(&to)
	switch {
	case d.step != "" || d.class == tune.Buffer:
	case d.class == tune.Native:
		d.stage.SetWidth(to.Width)
	default:
		d.stage.SetCalls(to.Width)
	}
	for f := range d.listeners {
		f.applySetting(to)
	}
}

// refresh has every stream look again at whether it has room.
func (d *Tunable) refresh() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for f := range d.listeners {
		f.applySetting(*d.setting.Load())
	}
}

// attach tells f the setting now and at each change, until detach returns.
func (d *Tunable) attach(f settingListener) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[f] = struct{}{}
	f.applySetting(*d.setting.Load())
}

func (d *Tunable) detach(f settingListener) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.listeners, f)
}

func (d *Tunable) read(span time.Duration) tune.Reading {
	r := d.Read(d.stage, span)
	if d.pooled {
		r.Open = min(r.Open, r.Span)
	}
	if width := d.Width(); d.class == tune.Processes {
		jobsEach := float64(width+SpareTasks(width)) / float64(width)
		r.Running, r.JobTime = r.Running/jobsEach, r.JobTime/jobsEach
	}
	return r
}

// SpareTasks returns how many tasks wait at so many worker processes. With one at each, a process never
// idles while the host's threads take their turns. Two tasks could swap places, so a lone process gets none.
func SpareTasks(processes int) int {
	if processes == 1 {
		return 0
	}
	return processes
}

// A Limiter lets only so many streams be read at once: a fixed number, or a tunable's width.
type Limiter struct {
	scope   *Scope
	tunable *Tunable
	tokens  chan struct{} // Holds one for each turn that is free.

	mu            sync.Mutex
	width, issued int
}

// NewLimiter returns a limiter of a width or, if it is tuned, of at most that width. It must be closed.
func (s *Scope) NewLimiter(width int, tuned bool) *Limiter {
	g := &Limiter{scope: s, tokens: make(chan struct{}, width)}
	if !tuned {
		g.applySetting(tune.Setting{Width: width})
		return g
	}
	g.tunable = s.Tunable(tune.Threads, width)
	g.tunable.attach(g)
	g.tunable.Open.Add(1)
	return g
}

func (g *Limiter) applySetting(to tune.Setting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.width = to.Width; g.issued < g.width; g.issued++ {
		g.tokens <- struct{}{}
	}
}

func (g *Limiter) enter(ctx context.Context) error {
	for {
		if err := await(ctx, g.tokens, nil); err != nil {
			return err
		}
		g.mu.Lock()
		surplus := g.issued > g.width
		if surplus {
			g.issued--
		}
		g.mu.Unlock()
		if !surplus {
			return nil
		}
	}
}

// Next waits for a turn, and then reads a stream that is open in ctx.
func (g *Limiter) Next(ctx context.Context, input Stream) (c *Chunk, err error) {
	asked := tune.Now()
	err = g.enter(ctx)
	if g.scope.Stage.WaitedSince(asked); err != nil {
		return nil, err
	}
	defer func() { g.tokens <- struct{}{} }()
	if g.tunable == nil {
		return input.Next()
	}
	start, elements := tune.Now(), 0
	g.tunable.Running.Add(1)
	if c, err = input.Next(); err == nil {
		elements = c.Len()
	}
	g.tunable.Running.Add(-1)
	g.tunable.Finished(elements, time.Since(start))
	return c, err
}

// Close takes the limiter off its tunable.
func (g *Limiter) Close() {
	if g.tunable != nil {
		g.tunable.detach(g)
		g.tunable.Open.Add(-1)
	}
}
