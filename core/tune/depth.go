package tune

import "fmt"

// Times are in seconds.
const (
	longStall    = 0.008 // A shorter one may be the scheduler's doing.
	depthSpan    = 1.0   // The shortest look from which a buffer's worth is judged.
	firstSurfeit = 4.0   // How long half of a buffer must lie unused before it is taken away.
	mostSlack    = 256
)

// A depthSearch deepens a buffer that is full at one moment and has nothing ready at the next, as
// behind a straggler or a file that is slow to open. A buffer that is only ever full, or only ever
// empty, would gain nothing.
type depthSearch struct {
	look, last Reading

	from     int // The slack before the trial under way, or 0. One trial may double it many times.
	baseline float64

	deepenAt, retry float64
	surfeit         float64 // How long half of the buffer has lain unused.
	patience        int     // How often taking that half away has proved wrong.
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
	case stalled && k.Slack < mostSlack && k.clock >= s.deepenAt && !c.coresBusy():
		return k.deepen()
	case s.look.Span < depthSpan || s.look.Jobs == 0:
		return ""
	}
	s.last, s.look = s.look, Reading{}
	if s.from > 0 {
		return k.judgeDepth()
	}
	// A pause of the consumer's is one look, and counts for no more than any other.
	if s.surfeit += depthSpan; s.last.LowWater < 0.6 {
		s.surfeit = 0
	}
	if k.Slack == 1 || s.surfeit < firstSurfeit*float64(int(1)<<s.patience) {
		return ""
	}
	k.Slack, s.surfeit, s.trimmed = k.Slack/2, 0, true
	return "half of the buffer was never needed"
}

func (k *Knob) deepen() string {
	s := &k.depth
	if s.from == 0 {
		s.from, s.baseline = k.Slack, ratio(s.last.Elements+s.look.Elements, s.last.Span+s.look.Span)
	}
	if s.trimmed {
		s.patience, s.trimmed = min(s.patience+1, 8), false
	}
	k.Slack, s.look, s.surfeit = 2*k.Slack, Reading{}, 0
	return "on trial: the buffer was full, and yet the consumer had to wait"
}

func (k *Knob) judgeDepth() string {
	s, outcome := &k.depth, "kept"
	rate := s.last.Elements / s.last.Span
	if rate < 1.03*s.baseline && s.last.starving() {
		k.Slack, outcome = s.from, "undone"
		s.retry = min(max(2*s.retry, depthSpan), 4*lastRetry)
		s.deepenAt = k.clock + s.retry
	}
	s.from = 0
	return fmt.Sprintf("%s: it went from %.1f to %.1f elements a second", outcome, s.baseline, rate)
}
