package tune

import (
	"fmt"
	"math"
)

// Times are in seconds.
const (
	hurriedSpan = 0.08 // The shortest look at a stage while the consumer waits.
	carefulSpan = 0.2  // The shortest from which a change of a few percent can be told.
	calmSpan    = 0.4  // The shortest from which a stage's need is known, since it works in bursts.
	calmTime    = 1.5  // How long workers must lie idle. A pause of the consumer's, however long, counts as one look.

	firstRetry, lastRetry = 0.25, 16.0 // After more workers have not helped.
	downRetry             = 30.0       // After fewer are known to be worse.

	saturated = 0.8 // With this part of its workers busy, a stage may be what the consumer waits for.
	headroom  = 1.4 // Workers kept for each that is busy.
)

// A widthSearch climbs towards the width that gives the most throughput, by trials in steps that
// lengthen while they succeed. A trial that fails is undone, and repeated ever more rarely, until the
// work changes.
type widthSearch struct {
	look, last Reading // The one being gathered, and the one before.
	settledAt  float64 // Jobs that end before this began under another width.

	from     int // The width before the trial under way, or 0.
	baseline Reading

	stride       float64 // The next trial's factor, or 0 for one that suits the kind of stage.
	upAt, downAt float64
	retry        float64

	usual   float64 // The latency at this width.
	unusual int     // Looks in a row that were far from it.

	calm float64 // How long the stage has had workers to spare.
	peak float64 // The most workers that were busy in that time.
}

func (k *Knob) resize(width int) {
	s := &k.width
	k.Width = max(width, 1)
	s.look, s.from, s.usual, s.unusual, s.calm, s.peak = Reading{}, 0, 0, 0, 0, 0
	s.settledAt = k.clock + ratio(s.last.JobTime, s.last.Jobs)
}

// tuneWidth returns the reason for what it did, if it did anything.
func (k *Knob) tuneWidth(r Reading, c *Controller) string {
	s := &k.width
	if r.Warming || k.clock-r.Span < s.settledAt {
		s.look = Reading{}
		return ""
	}
	if s.look.add(r); !k.seenEnough() {
		return ""
	}
	s.last, s.look = s.look, Reading{}
	look := &s.last
	switch most := c.ceiling(k, look); {
	case k.Width > most+most/4:
		k.resize(most)
		return fmt.Sprintf("it %s, and more would exceed the budget of %d cores", look.kind(), c.Budget.Threads)
	case s.from > 0 && k.Width > s.from:
		return k.judgeMore(look)
	case s.from > 0:
		return k.judgeFewer(look)
	}
	s.watchForShift(look)
	if !look.starving() || look.workers() < saturated*float64(k.Width) {
		return k.relax(look, c)
	}
	s.calm, s.peak = 0, 0
	return k.explore(look, c)
}

func (k *Knob) seenEnough() bool {
	s, span := &k.width, hurriedSpan
	switch {
	case s.from > 0 && k.Width < 2*s.from:
		span = carefulSpan
	case s.from == 0 && !s.look.starving():
		span = calmSpan
	}
	return s.look.Span >= span && s.look.Jobs >= max(1.5*s.look.Running/s.look.Span, 4)
}

// watchForShift forgets the failed trials once the work is no longer what they were made on.
func (s *widthSearch) watchForShift(look *Reading) {
	switch change := ratio(look.latency(), s.usual); {
	case s.usual == 0:
		s.usual = look.latency()
	case change > 0.6 && change < 1/0.6:
		s.unusual = 0
	default:
		if s.unusual++; s.unusual == 2 {
			s.usual, s.unusual, s.stride, s.upAt, s.downAt, s.retry = look.latency(), 0, 0, 0, 0, 0
		}
	}
}

// relax takes away the workers that a stage has not needed for a while.
func (k *Knob) relax(look *Reading, c *Controller) string {
	s := &k.width
	least := 1
	if k.class == Processes || k.class == Native && look.starving() {
		least = c.Budget.Threads
	}
	if s.calm, s.peak = s.calm+min(look.Span, calmSpan), max(s.peak, look.workers()); s.calm < calmTime {
		return ""
	}
	peak := s.peak
	s.calm, s.peak = 0, 0
	needed := max(int(math.Ceil(headroom*peak))+1, least)
	if 4*needed > 3*k.Width {
		return ""
	}
	k.resize(needed)
	s.stride, s.upAt, s.retry = 0, 0, 0
	return fmt.Sprintf("no more than %.1f were busy on average", peak)
}

// explore starts a trial, if one is due, on a stage that holds the consumer up.
func (k *Knob) explore(look *Reading, c *Controller) string {
	s, kind, from := &k.width, look.kind(), k.Width
	waited := min(look.ConsumerWait/look.Span, 1)
	if k.class == Native && from < c.Budget.Threads {
		k.resize(c.Budget.Threads) // They share the run's cores, so they can do no harm.
		return fmt.Sprintf("the consumer waited %.0f%% of the time", 100*waited)
	}
	stride := s.stride
	if stride == 0 {
		if stride = 2; kind == Waiting {
			stride = 4
		}
	}
	// A consumer that waits for a third of its time needs half as much again, and a margin.
	more := min(int(math.Ceil(float64(from)*min(stride, 1.3/max(1-waited, 0.01)))), c.affordable(k, look))
	lockIsFull := kind == HoldsGIL && look.Held > 0.9*look.Looks && from > 1
	fewer := max(int(float64(from)/max(s.stride, 2)), 1)
	if k.class != Threads || kind == Computing {
		fewer = max(fewer, c.Budget.Threads)
	}
	switch {
	case more > from && k.clock >= s.upAt && !lockIsFull:
		k.resize(more)
	case fewer < from && k.clock >= s.downAt:
		k.resize(fewer)
	default:
		return ""
	}
	s.from, s.baseline = from, *look
	return fmt.Sprintf("on trial: it %s, and the consumer waited %.0f%% of the time", kind, 100*waited)
}

func (k *Knob) judgeMore(look *Reading) string {
	s, from := &k.width, k.width.from
	gain, factor := ratio(look.rate(), s.baseline.rate()), float64(k.Width)/float64(from)
	s.from = 0
	if gain < 1+0.03*factor && (look.starving() || gain < 1) {
		k.resize(from)
		s.usual, s.retry = s.baseline.latency(), min(max(2*s.retry, firstRetry), lastRetry)
		s.stride, s.upAt = 1.5, k.clock+s.retry
		return s.verdict("undone", look)
	}
	s.stride, s.retry, s.downAt = 0, 0, k.clock+downRetry
	if gain < 0.75*factor && look.workers() >= saturated*float64(k.Width) {
		// Something else set the limit part of the way up, and the gain tells where.
		s.stride = 1.5
		if knee := int(math.Ceil(1.5 * gain * float64(from))); knee < k.Width {
			k.resize(knee)
		}
	}
	return s.verdict("kept", look)
}

func (k *Knob) judgeFewer(look *Reading) string {
	s, from := &k.width, k.width.from
	s.from = 0
	if look.rate() >= 0.98*s.baseline.rate() {
		s.stride, s.upAt = 4, k.clock+max(s.retry, 1)
		return s.verdict("kept", look)
	}
	if from < 3*k.Width { // A longer step is tried again as a short one.
		s.downAt = k.clock + downRetry
	}
	k.resize(from)
	s.usual, s.stride = s.baseline.latency(), 1.5
	return s.verdict("undone", look)
}

func (s *widthSearch) verdict(outcome string, look *Reading) string {
	return fmt.Sprintf("%s: it went from %.1f to %.1f elements a second", outcome, s.baseline.rate(), look.rate())
}
