package tune

import (
	"cmp"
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

	saturated   = 0.8 // With this part of its workers busy, a stage may be what the consumer waits for.
	shortStride = 1.5 // The factor of a trial near the top.
	headroom    = 1.4 // Workers kept for each that is busy.
)

// A widthSearch climbs towards the width that gives the most throughput, by trials in steps that
// lengthen while they succeed. A trial that fails is undone, and repeated ever more rarely, until the
// work changes.
type widthSearch struct {
	look, last Reading // The one being gathered, and the one before.
	settledAt  float64 // Jobs that end before this began under another width.

	from     int     // The width before the trial under way, or 0.
	baseline float64 // The rate that it must beat.
	doubted  bool    // The trial's first look was not clear, so it gets a longer one.

	stride       float64 // The next trial's factor, or 0 for one that suits the kind of stage.
	upAt, downAt float64
	retry        float64
	misses       float64 // How often fewer workers have been nearly as good.

	rate    float64 // Of the latest look at this width.
	usual   float64 // The latency at this width.
	unusual int     // Looks in a row that were far from it.

	calm float64 // How long the stage has had workers to spare.
	peak float64 // The most workers that were busy in that time.
}

// resize makes a change that stands.
func (k *Knob) resize(width int) {
	k.try(width)
	k.width.keep()
}

func (k *Knob) try(width int) {
	s := &k.width
	s.from, k.Width = k.Width, max(width, 1)
	s.look, s.doubted, s.unusual, s.calm, s.peak = Reading{}, false, 0, 0, 0
	s.settledAt = k.clock + ratio(max(s.last.JobTime, s.last.Running), s.last.Jobs)
}

func (k *Knob) undo() {
	k.try(k.width.from)
	k.width.from, k.width.stride = 0, shortStride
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
	case s.from > 0 && !s.doubted && k.inDoubt(look):
		s.doubted = true
		return ""
	case s.from > 0 && k.Width > s.from:
		return k.judgeMore(look)
	case s.from > 0:
		return k.judgeFewer(look)
	}
	if s.watchForShift(look); s.unusual > 0 {
		return ""
	}
	before := s.rate
	s.rate = look.rate()
	// Threads that queue for the lock slow the consumer down without seeming to keep it waiting.
	contends := look.kind() == HoldsGIL && look.workers() > 2 && k.clock >= s.downAt
	if !k.holdsUp(look) && !contends {
		return k.relax(look, c)
	}
	s.calm, s.peak = 0, 0
	return k.explore(look, before, c)
}

// holdsUp reports whether the stage may be what the consumer waits for.
func (k *Knob) holdsUp(look *Reading) bool {
	return look.starving() && look.workers() >= saturated*float64(k.Width)
}

func (k *Knob) seenEnough() bool {
	s, span, turns := &k.width, hurriedSpan, 1.5
	switch {
	case s.doubted, s.from == 0 && s.look.starving() && s.stride == shortStride:
		span, turns = carefulSpan, 3
	case s.from == 0 && !s.look.starving():
		span = calmSpan
	}
	return s.look.Span >= span && s.look.Jobs >= turns*max(s.look.Running/s.look.Span, 3)
}

// inDoubt reports whether a trial is neither a plain gain nor a plain loss. Its workers then queue for
// something, and the first look was taken while that queue was still forming.
func (k *Knob) inDoubt(look *Reading) bool {
	gain, factor := k.outcome(look)
	return gain > 0.8 && gain < max(0.75*factor, 1.25)
}

func (k *Knob) outcome(look *Reading) (gain, factor float64) {
	return ratio(look.rate(), k.width.baseline), float64(k.Width) / float64(k.width.from)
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
			s.usual, s.unusual, s.stride, s.rate = look.latency(), 0, 0, 0
			s.upAt, s.downAt, s.retry, s.misses = 0, 0, 0, 0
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
func (k *Knob) explore(look *Reading, before float64, c *Controller) string {
	s, kind, from := &k.width, look.kind(), k.Width
	waited := min(look.ConsumerWait/look.Span, 1)
	if k.class == Native && from < c.Budget.Threads {
		k.resize(c.Budget.Threads) // They share the run's cores, so they can do no harm.
		return fmt.Sprintf("the consumer waited %.0f%% of the time", 100*waited)
	}
	stride := 2.0
	if kind == Waiting {
		stride = 4
	}
	stride = min(stride, cmp.Or(s.stride, stride))
	// A consumer that waits for a third of its time needs half as much again, and a margin.
	more := min(int(math.Ceil(float64(from)*min(stride, 1.3/max(1-waited, 0.01)))), c.affordable(k, look))
	lockIsFull := kind == HoldsGIL && look.Held > 0.9*look.Looks && from > 1
	fewer := max(int(float64(from)/max(s.stride, 2)), 1)
	if k.class != Threads || kind == Computing {
		fewer = max(fewer, c.Budget.Threads)
	}
	if k.class == Threads && kind == Computing && from <= gapFilling*c.Budget.Threads {
		fewer = from // The trial would cost more than they do.
	}
	switch {
	case more > from && k.holdsUp(look) && k.clock >= s.upAt && !lockIsFull:
		k.try(more)
	case fewer < from && k.clock >= s.downAt:
		k.try(fewer)
	default:
		return ""
	}
	// Against one look alone, noise would pass for a gain time and again.
	if s.baseline = look.rate(); k.Width > from {
		s.baseline = max(s.baseline, before)
	}
	return fmt.Sprintf("on trial: it %s, and the consumer waited %.0f%% of the time", kind, 100*waited)
}

// keep ends a trial at its width.
func (s *widthSearch) keep() { s.from, s.doubted, s.usual, s.rate = 0, false, 0, 0 }

func (k *Knob) judgeMore(look *Reading) string {
	s, from := &k.width, k.width.from
	gain, factor := k.outcome(look)
	if gain < 1+0.03*factor && (look.starving() || gain < 1) {
		k.undo()
		s.retry = min(max(2*s.retry, firstRetry), lastRetry)
		s.upAt = k.clock + s.retry
		return s.verdict("undone", look)
	}
	s.keep()
	if s.stride, s.retry = 0, 0; gain > 1.25 {
		s.downAt = k.clock + downRetry
	}
	if gain < 0.85*factor && look.workers() >= saturated*float64(k.Width) {
		// Something else set the limit part of the way up, and the gain tells where.
		s.stride = shortStride
		if knee := int(math.Ceil(headroom * gain * float64(from))); knee < k.Width {
			k.resize(knee)
		}
	}
	return s.verdict("kept", look)
}

func (k *Knob) judgeFewer(look *Reading) string {
	s := &k.width
	gain, factor := k.outcome(look)
	if gain >= 0.97 {
		s.keep()
		s.stride, s.upAt = 4, k.clock+max(s.retry, 1)
		return s.verdict("kept", look)
	}
	switch k.undo(); {
	case factor < 0.3: // A long step is tried again as a short one.
	case gain > 0.9:
		s.misses++
		s.downAt = k.clock + min(s.misses*s.misses, downRetry)
	default:
		s.downAt = k.clock + downRetry
	}
	return s.verdict("undone", look)
}

func (s *widthSearch) verdict(outcome string, look *Reading) string {
	return fmt.Sprintf("%s: it went from %.1f to %.1f elements a second", outcome, s.baseline, look.rate())
}
