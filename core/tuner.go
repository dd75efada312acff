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
	histories  map[*tune.Stage]*tune.History
	waiting    tune.Gauge // The consumer has asked, and nothing is ready.
	group      Group

	mu       sync.Mutex
	byKey    map[tunableKey]*Tunable
	tunables []*Tunable
	knobs    []*tune.Knob
	usages   map[*tune.Stage]*tune.UsageCursor
}

func newTuner(budget tune.Budget) *tuner {
	return &tuner{
		controller: tune.Controller{Budget: budget},
		histories:  map[*tune.Stage]*tune.History{},
		byKey:      map[tunableKey]*Tunable{},
		usages:     map[*tune.Stage]*tune.UsageCursor{},
	}
}

// watch adds a stage before the run starts. What is learnt of it is kept with a step of the plan.
func (t *tuner) watch(stage *tune.Stage, n *Node) {
	t.histories[stage], t.usages[stage] = &n.original.history, &tune.UsageCursor{}
}

// Tunable returns the step's tunable for a class of workers, of which there may be at most so many.
func (s *Scope) Tunable(class tune.Class, most int) *Tunable { return s.tunable(class, 0, most, false) }

func (s *Scope) tunable(class tune.Class, first, most int, pooled bool) *Tunable {
	t, key := s.tuner, tunableKey{stage: s.Stage, class: class, most: most}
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
	d := &Tunable{tunableKey: key, first: knob.Width, pooled: pooled, listeners: map[settingListener]struct{}{}}
	knob = t.histories[s.Stage].Recall(key.historyName(), t.controller.Budget, knob)
	d.set(knob.Setting)
	t.byKey[key], t.tunables, t.knobs = d, append(t.tunables, d), append(t.knobs, &knob)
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
		run.CollectGarbage()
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
	readings := make([]tune.Reading, len(t.tunables))
	for i, d := range t.tunables {
		readings[i] = d.read(span)
	}
	for _, decision := range t.controller.Step(run, t.knobs, readings) {
		d := t.tunables[decision.Knob]
		d.set(t.knobs[decision.Knob].Setting)
		notices.Tuned(d.name() + ": " + decision.String())
	}
	for i, d := range t.tunables {
		t.histories[d.stage].Keep(d.historyName(), t.controller.Budget, *t.knobs[i])
	}
	return run.ConsumerWait > 0
}

func (d *Tunable) name() string {
	if d.step != "" {
		return fmt.Sprintf("%s within %s", d.step, d.stage.Name)
	}
	return cmp.Or(d.stage.Name, "the final prefetch")
}
