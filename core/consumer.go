package core

import (
	"time"

	"headrace/core/tune"
)

// A consumer follows the calls for elements, and the training steps between them. The iterator's
// mutex guards it.
type consumer struct {
	tracer       *tune.Tracer // nil unless the run is traced, as the tracks are.
	waits, steps *tune.Track

	since, asked, answered time.Time // The start of the latest wait, and the two ends of its last call.
	resumes                bool      // That call gave up, and the next one is part of the same wait.

	served  bool
	startUp time.Duration // The wait for the first element.
}

// newConsumer also gives each stage a track, if the plan asks for a trace.
func newConsumer(root *Node, stages map[*Node]*tune.Stage) consumer {
	if !valueOr(root.Options.Trace, false) {
		return consumer{}
	}
	tracer := tune.NewTracer()
	for _, n := range root.Steps() {
		if !n.Traits.OptionsOnly {
			stages[n].Track = tracer.Track(n.Name)
		}
	}
	return consumer{tracer: tracer, waits: tracer.Track("waiting for input"), steps: tracer.Track("training step")}
}

// called records one call for the next element.
func (c *consumer) called(from, to time.Time, timedOut bool) {
	if c.tracer != nil && !c.resumes {
		if c.endWait(); !c.answered.IsZero() {
			c.steps.Worked(c.answered, from.Sub(c.answered))
		}
		c.since = from
	}
	if !c.served {
		c.served, c.startUp = !timedOut, c.startUp+to.Sub(from)
	}
	c.asked, c.answered, c.resumes = from, to, timedOut
}

func (c *consumer) endWait() {
	if c.answered.After(c.since) {
		c.waits.Worked(c.since, c.answered.Sub(c.since))
		c.since = c.answered
	}
}

// Delayed says how long the latest Next took as its caller saw it. The caller may have had to wait
// for a lock that the pipeline's functions hold, and that is waiting for input too.
func (it *Iterator) Delayed(took time.Duration) {
	it.mu.Lock()
	defer it.mu.Unlock()
	c := &it.consumer
	if back := c.asked.Add(min(took, time.Since(c.asked))); !c.asked.IsZero() && back.After(c.answered) {
		it.clock.Waited(c.answered, back)
		c.answered = back
	}
}

// Trace returns what each stage has done and when, as Trace Event JSON.
func (it *Iterator) Trace() ([]byte, error) {
	if it.consumer.tracer == nil {
		return nil, Errorf(PlanError, "this run was not traced. Add .with_options(trace=True) to the dataset, and run it again.")
	}
	it.mu.Lock()
	it.consumer.endWait()
	it.mu.Unlock()
	return it.consumer.tracer.JSON()
}
