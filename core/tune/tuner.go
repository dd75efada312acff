package tune

import (
	"context"
	"sync"
	"time"
)

// How often the tuner looks, while the consumer waits and while it does not.
const (
	hurriedTick = 20 * time.Millisecond
	calmTick    = 100 * time.Millisecond
)

// A Tuner runs a Controller on a live run: it reads each Tunable's meter, and changes its setting.
type Tuner struct {
	ConsumerWaiting Gauge // The pipeline's consumer has asked, and nothing is ready.

	controller Controller
	histories  map[*Stage]*History
	usages     map[*Stage]*usageCursor

	mu       sync.Mutex
	bySpec   map[TunableSpec]*Tunable
	tunables []*Tunable
	knobs    []*Knob // One for each of tunables.
}

// NewTuner returns a tuner that watches no stage yet.
func NewTuner(budget Budget) *Tuner {
	return &Tuner{
		controller: Controller{Budget: budget},
		histories:  map[*Stage]*History{},
		usages:     map[*Stage]*usageCursor{},
		bySpec:     map[TunableSpec]*Tunable{},
	}
}

// Watch adds a stage before the run starts. What is learnt of it is kept in history.
func (t *Tuner) Watch(stage *Stage, history *History) {
	t.histories[stage], t.usages[stage] = history, &usageCursor{}
}

// Tunable returns the tunable of a spec, whose stage must be watched. A new one has a width of at
// least first, unless an earlier run has learnt another. If pooled, its streams divide that width.
func (t *Tuner) Tunable(spec TunableSpec, first int, pooled bool) *Tunable {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.bySpec[spec]; known != nil {
		return known
	}
	knob := NewKnob(spec.Class, spec.Most, t.controller.Budget)
	knob.Width = max(knob.Width, first)
	added := &Tunable{First: knob.Width, spec: spec, pooled: pooled, listeners: map[Listener]struct{}{}}
	knob = t.histories[spec.Stage].recall(spec.historyName(), t.controller.Budget, knob)
	added.set(knob.Setting)
	t.bySpec[spec], t.tunables, t.knobs = added, append(t.tunables, added), append(t.knobs, &knob)
	return added
}

// Run tunes until the context ends. It words each decision for log, and calls onTick after each look.
func (t *Tuner) Run(ctx context.Context, log func(string), onTick func()) {
	timer := time.NewTimer(hurriedTick)
	defer timer.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		now, tick := time.Now(), calmTick
		if t.step(now.Sub(last), log) {
			tick = hurriedTick
		}
		onTick()
		last = now
		timer.Reset(tick)
	}
}

// step reports whether the consumer waited in the span.
func (t *Tuner) step(span time.Duration, log func(string)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	run := Reading{Span: span.Seconds(), ConsumerWait: t.ConsumerWaiting.Take()}
	for stage, seen := range t.usages {
		seen.Advance(stage, &run)
	}
	readings := make([]Reading, len(t.tunables))
	for i, tunable := range t.tunables {
		readings[i] = tunable.read(span)
	}
	for _, decision := range t.controller.Step(run, t.knobs, readings) {
		tunable := t.tunables[decision.Knob]
		tunable.set(t.knobs[decision.Knob].Setting)
		log(tunable.name() + ": " + decision.String())
	}
	for i, tunable := range t.tunables {
		t.histories[tunable.spec.Stage].Keep(tunable.spec.historyName(), t.controller.Budget, *t.knobs[i])
	}
	return run.ConsumerWait > 0
}
