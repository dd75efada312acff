package tune

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A TunableSpec says what is to be tuned. Streams that give the same one share a Tunable.
type TunableSpec struct {
	Stage *Stage
	Step  string // Within a dataset that a function returned, or else empty.
	Class Class
	Most  int // The width never exceeds it.
}

func (s TunableSpec) historyName() string {
	return fmt.Sprint(s.Stage.Name, "/", s.Step, "/", s.Class, "/", s.Most)
}

// A Tunable joins the streams of one stage to the Tuner, over all of the stage's passes: they feed its
// meter, and follow its setting.
type Tunable struct {
	Meter
	First    int          // The width that it has if nothing has been learnt.
	JobBytes atomic.Int64 // Where its streams keep the size of a recent job, so that each learns from all.

	spec    TunableSpec
	pooled  bool // Its streams divide the width between them, rather than have it each.
	setting atomic.Pointer[Setting]

	mu        sync.Mutex
	listeners map[Listener]struct{}
}

// A Listener follows a Tunable's setting. It must not call the Tunable's methods from ApplySetting.
type Listener interface{ ApplySetting(Setting) }

// Width returns how many jobs may run at once.
func (t *Tunable) Width() int { return t.setting.Load().Width }

func (t *Tunable) set(to Setting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.setting.Store(&to)
	switch {
	case t.spec.Step != "" || t.spec.Class == Buffer:
	case t.spec.Class == Native:
		t.spec.Stage.setWidth(to.Width)
	default:
		t.spec.Stage.SetCalls(to.Width)
	}
	for l := range t.listeners {
		l.ApplySetting(to)
	}
}

// Refresh has every stream look again at whether it has room.
func (t *Tunable) Refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.listeners {
		l.ApplySetting(*t.setting.Load())
	}
}

// Attach tells l the setting now and at each change, until Detach returns.
func (t *Tunable) Attach(l Listener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners[l] = struct{}{}
	l.ApplySetting(*t.setting.Load())
}

// Detach undoes Attach.
func (t *Tunable) Detach(l Listener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.listeners, l)
}

func (t *Tunable) read(span time.Duration) Reading {
	r := t.Read(t.spec.Stage, span)
	if t.pooled {
		r.Open = min(r.Open, r.Span)
	}
	if width := t.Width(); t.spec.Class == Processes {
		jobsEach := float64(width+SpareTasks(width)) / float64(width)
		r.Running, r.JobTime = r.Running/jobsEach, r.JobTime/jobsEach
	}
	return r
}

// SpareTasks returns how many tasks wait at so many worker processes. With one at each, a process never
// idles while the host's threads take their turns. Two tasks could swap places, so a lone process gets none.
func SpareTasks(processes int) int {
	if processes == 1 {
		return 0
	}
	return processes
}

func (t *Tunable) name() string {
	if t.spec.Step != "" {
		return fmt.Sprintf("%s within %s", t.spec.Step, t.spec.Stage.Name)
	}
	return cmp.Or(t.spec.Stage.Name, "the final prefetch")
}
