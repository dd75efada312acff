package tune

import "sync"

// Lessons keeps the knobs of one step from each run for the next. The zero value is ready.
type Lessons struct{ knobs sync.Map }

type lessonKey struct {
	name   string
	budget Budget // What was learnt under one says little about another.
}

// Recall returns the knob that was last kept under a name, or else fresh.
func (l *Lessons) Recall(name string, budget Budget, fresh Knob) Knob {
	if kept, ok := l.knobs.Load(lessonKey{name, budget}); ok {
		return kept.(Knob)
	}
	return fresh
}

// Keep remembers a knob.
func (l *Lessons) Keep(name string, budget Budget, k Knob) { l.knobs.Store(lessonKey{name, budget}, k) }
