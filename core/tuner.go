package core

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"headrace/core/tune"
)

// How often the tuner looks, while the consumer waits and while it does not.
const (
	hurriedTick = 20 * time.Millisecond
	calmTick    = 100 * time.Millisecond
)

// A tuner runs a tune.Controller on a live run.
type tuner struct {
	controller tune.Controller
	lessons    map[*tune.Stage]*tune.Lessons
	waiting    tune.Gauge // The consumer has asked, and nothing is ready.
	group      Group

	mu     sync.Mutex
	byKey  map[dialKey]*Dial
	dials  []*Dial
	knobs  []*tune.Knob
	usages map[*tune.Stage]*tune.UsageCursor
}

func newTuner(budget tune.Budget) *tuner {
	return &tuner{
		controller: tune.Controller{Budget: budget},
		lessons:    map[*tune.Stage]*tune.Lessons{},
		byKey:      map[dialKey]*Dial{},
		usages:     map[*tune.Stage]*tune.UsageCursor{},
	}
}

// watch adds a stage before the run starts. What is learnt of it is kept with a step of the plan.
func (t *tuner) watch(stage *tune.Stage, n *Node) {
	t.lessons[stage], t.usages[stage] = &n.written.lessons, &tune.UsageCursor{}
}

// Dial returns the step's dial for a class of workers, of which there may be at most so many.
func (s *Scope) Dial(class tune.Class, most int) *Dial { return s.dial(class, 0, most, false) }

func (s *Scope) dial(class tune.Class, first, most int, pooled bool) *Dial {
	t, key := s.tuner, dialKey{stage: s.Stage, class: class, most: most}
	if s.Inner {
		key.step = s.Node.Name
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if d := t.byKey[key]; d != nil {
		return d
	}
	knob := tune.NewKnob(class, most, t.controller.Budget)
	knob.Width = max(knob.Width, first)
	d := &Dial{dialKey: key, first: knob.Width, pooled: pooled, followers: map[follower]struct{}{}}
	knob = t.lessons[s.Stage].Recall(key.lesson(), t.controller.Budget, knob)
	d.turn(knob.Setting)
	t.byKey[key], t.dials, t.knobs = d, append(t.dials, d), append(t.knobs, &knob)
	return d
}

// run tunes until the context ends.
func (t *tuner) run(ctx context.Context, run *Run) {
	timer := time.NewTimer(hurriedTick)
	defer timer.Stop()
	for last := time.Now(); await(ctx, nil, timer.C) == ErrTimeout; {
		now, tick := time.Now(), calmTick
		if t.step(now.Sub(last), &run.Notices) {
			tick = hurriedTick
		}
		run.collectGarbage()
		last = now
		timer.Reset(tick)
	}
}

// step reports whether the consumer waited in the span.
func (t *tuner) step(span time.Duration, notices *Notices) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	run := tune.Reading{Span: span.Seconds(), ConsumerWait: t.waiting.Take()}
	for stage, seen := range t.usages {
		seen.Advance(stage, &run)
	}
	readings := make([]tune.Reading, len(t.dials))
	for i, d := range t.dials {
		readings[i] = d.read(span)
	}
	for _, decision := range t.controller.Step(run, t.knobs, readings) {
		d := t.dials[decision.Knob]
		d.turn(t.knobs[decision.Knob].Setting)
		notices.Tuned(d.name() + ": " + decision.String())
	}
	for i, d := range t.dials {
		t.lessons[d.stage].Keep(d.lesson(), t.controller.Budget, *t.knobs[i])
	}
	return run.ConsumerWait > 0
}

func (d *Dial) name() string {
	if d.step != "" {
		return fmt.Sprintf("%s within %s", d.step, d.stage.Name)
	}
	return cmp.Or(d.stage.Name, "the final prefetch")
}
