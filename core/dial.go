package core

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"headrace/core/tune"
)

// A Dial joins the streams of one stage to the tuner, over all of the stage's passes: they feed its
// meter, and follow its setting.
type Dial struct {
	tune.Meter
	dialKey
	first    int  // The width that it has if nothing has been learnt.
	pooled   bool // Its streams divide the width between them, rather than have it each.
	setting  atomic.Pointer[tune.Setting]
	jobBytes atomic.Int64 // See Parallel.

	mu        sync.Mutex
	followers map[follower]struct{}
}

type dialKey struct {
	stage *tune.Stage
	step  string // Within a dataset that a function returned, or else empty.
	class tune.Class
	most  int
}

func (k dialKey) lesson() string {
	return fmt.Sprint(k.stage.Name, "/", k.step, "/", k.class, "/", k.most)
}

type follower interface{ follow(tune.Setting) }

// Width returns how many jobs may run at once.
func (d *Dial) Width() int { return d.setting.Load().Width }

func (d *Dial) turn(to tune.Setting) {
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
	for f := range d.followers {
		f.follow(to)
	}
}

// refresh has every stream look again at whether it has room.
func (d *Dial) refresh() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for f := range d.followers {
		f.follow(*d.setting.Load())
	}
}

// attach tells f the setting now and at each change, until detach returns.
func (d *Dial) attach(f follower) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.followers[f] = struct{}{}
	f.follow(*d.setting.Load())
}

func (d *Dial) detach(f follower) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.followers, f)
}

func (d *Dial) read(span time.Duration) tune.Reading {
	r := d.Read(d.stage, span)
	if d.pooled {
		r.Open = min(r.Open, r.Span)
	}
	if width := d.Width(); d.class == tune.Processes {
		lanes := float64(width+SpareTasks(width)) / float64(width)
		r.Running, r.JobTime = r.Running/lanes, r.JobTime/lanes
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

// A Gate lets only so many streams be read at once: a fixed number, or a dial's width.
type Gate struct {
	scope  *Scope
	dial   *Dial
	tokens chan struct{} // Holds one for each turn that is free.

	mu            sync.Mutex
	width, issued int
}

// NewGate returns a gate of a width or, if it is tuned, of at most that width. It must be closed.
func (s *Scope) NewGate(width int, tuned bool) *Gate {
	g := &Gate{scope: s, tokens: make(chan struct{}, width)}
	if !tuned {
		g.follow(tune.Setting{Width: width})
		return g
	}
	g.dial = s.Dial(tune.Threads, width)
	g.dial.attach(g)
	g.dial.Open.Add(1)
	return g
}

func (g *Gate) follow(to tune.Setting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.width = to.Width; g.issued < g.width; g.issued++ {
		g.tokens <- struct{}{}
	}
}

func (g *Gate) enter(ctx context.Context) error {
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
func (g *Gate) Next(ctx context.Context, input Stream) (c *Chunk, err error) {
	asked := tune.Now()
	err = g.enter(ctx)
	if g.scope.Stage.WaitedSince(asked); err != nil {
		return nil, err
	}
	defer func() { g.tokens <- struct{}{} }()
	if g.dial == nil {
		return input.Next()
	}
	start, elements := tune.Now(), 0
	g.dial.Running.Add(1)
	if c, err = input.Next(); err == nil {
		elements = c.Len()
	}
	g.dial.Running.Add(-1)
	g.dial.Finished(elements, time.Since(start))
	return c, err
}

// Close takes the gate off its dial.
func (g *Gate) Close() {
	if g.dial != nil {
		g.dial.detach(g)
		g.dial.Open.Add(-1)
	}
}
