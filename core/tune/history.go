package tune

import "sync"

// A History keeps the knobs of one step from each run for the next. The zero value is ready.
type History struct{ knobs sync.Map }

type historyKey struct {
	name   string
	budget Budget // What was learnt under one says little about another.
}

// recall returns the knob that was last kept under a name, or else fresh.
func (h *History) recall(name string, budget Budget, fresh Knob) Knob {
	if kept, ok := h.knobs.Load(historyKey{name, budget}); ok {
		return kept.(Knob)
	}
	return fresh
}

// Keep remembers a knob.
func (h *History) Keep(name string, budget Budget, k Knob) {
	h.knobs.Store(historyKey{name, budget}, k)
}
