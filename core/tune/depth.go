package tune

import "fmt"

// Times are in seconds.
const (
	longStall   = 0.008 // A shorter one may be the scheduler's doing.
	depthSpan   = 1.0   // The shortest look from which a buffer's worth is judged.
	firstUnused = 4.0   // How long half of a buffer must lie unused before it is taken away.
	mostSlack   = 256
)

// A depthSearch deepens a buffer that is full at one moment and has nothing ready at the next, as
// behind a straggler or a file that is slow to open. A buffer that is only ever full, or only ever
// empty, would gain nothing.
type depthSearch struct {
	look, last Reading

	from     int // DepthScale before the trial under way, or 0. One trial may double it many times.
	baseline float64

	deepenAt, retry float64
	unusedFor       float64 // How long half of the buffer has lain unused.
	backoff         int     // How often taking that half away has proved wrong.
	trimmed         bool
}

// tuneDepth returns the reason for what it did, if it did anything.
func (k *Knob) tuneDepth(r Reading, c *Controller) string {
	s := &k.depth
	s.look.add(r)
	stalled := r.Stalled >= longStall && r.ConsumerWait >= longStall/2
	switch {
	case r.Warming:
		return ""
	case stalled && k.DepthScale < mostSlack && k.clock >= s.deepenAt && !c.coresBusy():
		return k.deepen()
	case s.look.Span < depthSpan || s.look.Jobs == 0:
		return ""
	}
	s.last, s.look = s.look, Reading{}
	if s.from > 0 {
		return k.judgeDepth()
	}
	// A pause of the consumer's is one look, and counts for no more than any other.
	if s.unusedFor += depthSpan; s.last.LowWater < 0.6 {
		s.unusedFor = 0
	}
	if k.DepthScale == 1 || s.unusedFor < firstUnused*float64(int(1)<<s.backoff) {
		return ""
	}
	k.DepthScale, s.unusedFor, s.trimmed = k.DepthScale/2, 0, true
	return "half of the buffer was never needed"
}

func (k *Knob) deepen() string {
	s := &k.depth
	if s.from == 0 {
		s.from, s.baseline = k.DepthScale, ratio(s.last.Elements+s.look.Elements, s.last.Span+s.look.Span)
	}
	if s.trimmed {
		s.backoff, s.trimmed = min(s.backoff+1, 8), false
	}
	k.DepthScale, s.look, s.unusedFor = 2*k.DepthScale, Reading{}, 0
	return "on trial: the buffer was full, and yet the consumer had to wait"
}

func (k *Knob) judgeDepth() string {
	s, outcome := &k.depth, "kept"
	rate := s.last.Elements / s.last.Span
	if rate < 1.03*s.baseline && s.last.starving() {
		k.DepthScale, outcome = s.from, "undone"
		s.retry = min(max(2*s.retry, depthSpan), 4*lastRetry)
		s.deepenAt = k.clock + s.retry
	}
	s.from = 0
	return fmt.Sprintf("%s: it went from %.1f to %.1f elements a second", outcome, s.baseline, rate)
}
