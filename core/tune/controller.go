package tune

import (
	"cmp"
	"fmt"
	"math"
)

// A Class says what a stage's workers are, and so how many of them are worth having.
type Class int

// The classes of stage.
const (
	Buffer    Class = iota // It only reads ahead, so it has a depth and no width.
	Native                 // Goroutines, which share the run's cores unless their jobs mostly wait.
	Threads                // The host's threads.
	Processes              // The host's worker processes, which are dear to start.
)

// A Setting is what the controller chooses for a stage.
type Setting struct {
	Width      int // How many jobs may run at once.
	DepthScale int // How many times deeper than at first the buffer may be.
}

// A Knob is the controller's whole knowledge of one stage. It is a plain value, so a copy of it
// carries what one run has learnt into the next.
type Knob struct {
	Setting
	class Class
	most  int
	clock float64 // How long the stage has been watched. All of its deadlines are on this clock.

	width widthSearch
	depth depthSearch
}

// NewKnob returns a stage's first setting. Its width never exceeds most.
func NewKnob(class Class, most int, budget Budget) Knob {
	width := budget.Threads
	switch class {
	case Buffer:
		width = 1
	case Threads:
		// A function often waits, and a short run is over before that can be measured.
		width = max(width, 4)
	}
	return Knob{Setting: Setting{min(width, most), 1}, class: class, most: most}
}

// A Decision is a change to a knob, or the verdict on one.
type Decision struct {
	Knob     int    // Its place among those given to Step.
	Of       string // "parallelism" or "buffer scale".
	From, To int
	Why      string
}

func (d Decision) String() string {
	if d.From == d.To {
		return fmt.Sprintf("%s %d, %s", d.Of, d.To, d.Why)
	}
	return fmt.Sprintf("%s %d -> %d, %s", d.Of, d.From, d.To, d.Why)
}

// A Controller sets the width and depth of a run's stages, so that the consumer never waits, with
// the fewest workers and the shortest buffers. It is pure: it has no clock, and sees only readings.
//
// Only a stage whose workers are all busy while the consumer waits gets more of them, so each stage
// can be searched by itself. What ties them together is the CPU budget.
type Controller struct {
	Budget Budget

	recent Reading // Of the whole run, since the budget was last checked.
	cores  float64 // How many the run used before that.
	wanted float64 // How many it would have used, had it never queued for one.
}

// budgetSpan is long enough for the use of the cores to be known to a few percent.
const budgetSpan = 0.3

// Step takes a reading of the whole run and one for each knob, over the same span, and turns the knobs.
func (c *Controller) Step(run Reading, knobs []*Knob, readings []Reading) (decisions []Decision) {
	turn := func(i int, of string, value *int, change func(*Knob) string) {
		from := *value
		if why := change(knobs[i]); why != "" {
			decisions = append(decisions, Decision{i, of, from, *value, why})
		}
	}
	if c.recent.add(run); c.recent.Span >= budgetSpan {
		c.cores, c.wanted = c.recent.CPU/c.recent.Span, (c.recent.CPU+c.recent.Queued)/c.recent.Span
		c.recent = Reading{}
		if i := c.heaviest(knobs); i >= 0 {
			turn(i, "parallelism", &knobs[i].Width, c.throttle)
		}
	}
	for i, r := range readings {
		if r.Open == 0 {
			continue // The end of the input says nothing about what the stage needs.
		}
		r.ConsumerWait = run.ConsumerWait
		knobs[i].clock += r.Span
		if knobs[i].class != Buffer {
			turn(i, "parallelism", &knobs[i].Width, func(k *Knob) string { return k.tuneWidth(r, c) })
		}
		turn(i, "buffer scale", &knobs[i].DepthScale, func(k *Knob) string { return k.tuneDepth(r, c) })
	}
	return decisions
}

// heaviest returns the stage that should give way if the run is over its budget, or else -1.
// Native stages keep to the budget by their tokens.
func (c *Controller) heaviest(knobs []*Knob) int {
	found, most := -1, 0.0
	if c.Budget.Whole || c.cores <= 1.15*float64(c.Budget.Threads) {
		return found
	}
	for i, k := range knobs {
		if used := ratio(k.width.last.CPU, k.width.last.Span); k.class != Native && k.Width > 1 && used > most {
			found, most = i, used
		}
	}
	return found
}

func (c *Controller) throttle(k *Knob) string {
	fair := min(k.width.last.workers(), float64(k.Width)) * float64(c.Budget.Threads) / c.cores
	k.resize(min(int(math.Round(fair)), k.Width-1))
	k.width.upAt = k.clock + 2*budgetSpan
	return "the stages together use more cores than the budget"
}

// gapFilling is how many threads may compute for each core where no more cores are to be had. The spare
// ones cost nothing, and fill the gaps between tasks.
const gapFilling = 2

// ceiling returns the most workers that the stage's own use of the cores allows.
func (c *Controller) ceiling(k *Knob, r *Reading) int {
	cores, share := float64(c.Budget.Threads), r.coreShare()*max(ratio(r.Open, r.Span), 1)
	// The two bounds differ so that a stage near them does not swing.
	computes := r.kind() != Waiting && (k.Width <= c.Budget.Threads || r.coreShare() > 0.6)
	switch {
	case k.class != Threads && computes:
		return min(c.Budget.Threads, k.most)
	case c.Budget.Whole:
		cores *= gapFilling
	}
	return max(int(min(cores/max(share, 1e-6)+0.25, float64(k.most))), 1)
}

// affordable returns the most workers that the cores left by all the stages allow.
func (c *Controller) affordable(k *Knob, r *Reading) int {
	most := c.ceiling(k, r)
	if c.Budget.Whole {
		return most
	}
	spare := float64(c.Budget.Threads) - c.cores
	return int(min(float64(k.Width)+spare/max(r.coreShare(), 1e-6)+0.25, float64(most)))
}

// coresBusy reports whether the run computes flat out, when no buffer could speed it up.
// Until the budget has been checked once, the run so far must tell.
func (c *Controller) coresBusy() bool {
	return cmp.Or(c.wanted, ratio(c.recent.CPU+c.recent.Queued, c.recent.Span)) > 0.8*float64(c.Budget.Threads)
}
