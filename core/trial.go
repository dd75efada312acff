package core

import (
	"context"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core/tune"
)

// A Trial runs a step's input for a few elements that nobody receives. It does not read ahead, and
// leaves the run's statistics and signatures as they were.
type Trial struct {
	*Scope
	stop       context.CancelCauseFunc
	signatures map[*Node]*Signature
	calls      atomic.Int64
	mostCalls  int64
}

type trialKey struct{}

// NewTrial takes what InputSignatures gave. The trial ends once the host's functions have been asked
// for more than so many elements, and must be closed.
func (s *Scope) NewTrial(returns []column.Declared, mostCalls int64) *Trial {
	aside := *s
	t := &Trial{Scope: &aside, signatures: map[*Node]*Signature{}, mostCalls: mostCalls}
	for _, n := range s.Node.Steps() {
		t.signatures[n] = &Signature{}
	}
	aside.Context, t.stop = context.WithCancelCause(context.WithValue(s.Context, trialKey{}, t))
	aside.Stage, aside.Inner, aside.Ahead, aside.BatchRows = &tune.Stage{}, true, false, 0
	aside.RestoreInputSignatures(returns)
	return t
}

// Calls returns how many elements the host's functions have been asked for.
func (t *Trial) Calls() int64 { return t.calls.Load() }

// Close ends the trial.
func (t *Trial) Close() { t.stop(ErrClosed) }

// trial returns the trial that s is part of, or nil.
func (s *Scope) trial() *Trial {
	t, _ := s.Context.Value(trialKey{}).(*Trial)
	return t
}

// allows counts a task, and ends the trial if that is one too many. Outside a trial, t is nil.
func (t *Trial) allows(task *Task) bool {
	if t == nil || t.calls.Add(int64(task.Elements)+task.Skip) <= t.mostCalls {
		return true
	}
	t.Close()
	return false
}

// signatureOf returns nil for a step of a dataset that a function returned.
func (s *Scope) signatureOf(n *Node) *Signature {
	if t := s.trial(); t != nil {
		return t.signatures[n]
	}
	return s.signatures[n]
}
