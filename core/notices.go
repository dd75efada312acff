package core

import (
	"sync"
	"sync/atomic"
)

// The kinds of notice, as headrace.h describes them.
const (
	warningNotice = "warning"
	skippedNotice = "skipped"
	logNotice     = "log"
	tunerNotice   = "tuner"
)

// A Notice is something that the host should log.
type Notice struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Token   int64  `json:"token,omitempty"` // Of a skipped failure of the host's function.
}

// Notices holds a run's notices until the host takes them. The zero value is ready.
type Notices struct {
	mu      sync.Mutex
	waiting []Notice
	count   atomic.Int32
	skipped atomic.Int64
}

// A host that never takes its notices must not make them pile up.
const mostNotices = 1000

func (n *Notices) add(notice Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.waiting) < mostNotices {
		n.waiting = append(n.waiting, notice)
		n.count.Add(1)
	}
}

// Skip counts a failed element that was left out.
func (n *Notices) Skip(fault *Error) {
	n.skipped.Add(1)
	n.add(Notice{Kind: skippedNotice, Message: fault.Message, Token: fault.Token})
}

// Warn adds a warning.
func (n *Notices) Warn(message string) { n.add(Notice{Kind: warningNotice, Message: message}) }

// Log adds news of something that the run has dealt with.
func (n *Notices) Log(message string) { n.add(Notice{Kind: logNotice, Message: message}) }

// Tuned adds a decision of the tuner's, unless it might crowd out a notice that matters more.
func (n *Notices) Tuned(message string) {
	if n.Waiting() < mostNotices/10 {
		n.add(Notice{Kind: tunerNotice, Message: message})
	}
}

// Relay adds one of another run's notices.
func (n *Notices) Relay(notice Notice) {
	if notice.Kind == skippedNotice {
		n.skipped.Add(1)
	}
	n.add(notice)
}

// Waiting returns how many notices Take would return.
func (n *Notices) Waiting() int { return int(n.count.Load()) }

// Take removes and returns the notices.
func (n *Notices) Take() []Notice {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := append([]Notice{}, n.waiting...)
	n.waiting = nil
	n.count.Store(0)
	return taken
}
