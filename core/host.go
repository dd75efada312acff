package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"headrace/core/tune"
)

// A Host is the program that runs the user's functions. The engine never calls it: the host takes
// events, starts a thread for each Worker, and that thread takes tasks and posts replies.
type Host struct {
	events  *mailbox[Event]
	stopped context.Context // Ends once no stage is running, and nothing borrowed is read.

	stages  []*tune.Stage
	probing sync.Mutex
	probe   tune.LockProbe
}

// An Event asks the host to serve a Worker or, if that is nil, tells it that the dataset which it
// posted with Token is no longer in use.
type Event struct {
	Worker *Worker
	Token  int64
}

// NextEvent returns an event, ErrTimeout, or ErrClosed once the run has stopped. It is called on a
// thread of the host's. A timeout comes at a moment unrelated to the work, so each serves as a look
// at the host's lock.
func (h *Host) NextEvent(timeout time.Duration) (Event, error) {
	h.probing.Lock()
	held, looked := h.probe.Return()
	h.probing.Unlock()
	for i := 0; looked && i < len(h.stages); i++ {
		h.stages[i].SawLock(held)
	}
	event, err := h.events.take(h.stopped, timeout)
	if errors.Is(err, ErrTimeout) {
		h.probing.Lock()
		defer h.probing.Unlock()
		h.probe.Leave()
	}
	return event, err
}

// Forget tells the host that a dataset that it posted is no longer in use.
func (h *Host) Forget(token int64) { h.events.put(Event{Token: token}) }
