package core

import (
	"context"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core/tune"
)

// A DryRun runs a step's input for a few elements that nobody receives. It does not read ahead, and
// leaves the run's statistics and result types as they were.
type DryRun struct {
	*Scope
	stop        context.CancelCauseFunc
	resultTypes map[*Node]*ResultType
	calls       atomic.Int64
	mostCalls   int64
}

type dryRunKey struct{}

// NewDryRun takes what InputResultTypes gave. The dry run ends once the host's functions have been asked
// for more than so many elements, and must be closed.
func (s *Scope) NewDryRun(returns []column.Declared, mostCalls int64) *DryRun {
	aside := *s
	t := &DryRun{Scope: &aside, resultTypes: map[*Node]*ResultType{}, mostCalls: mostCalls}
	for _, n := range s.Node.Steps() {
		t.resultTypes[n] = &ResultType{}
	}
	aside.Context, t.stop = context.WithCancelCause(context.WithValue(s.Context, dryRunKey{}, t))
	aside.Stage, aside.Inner, aside.Ahead, aside.BatchRows = &tune.Stage{}, true, false, 0
	aside.RestoreInputResultTypes(returns)
	return t
}

// Calls returns how many elements the host's functions have been asked for.
func (d *DryRun) Calls() int64 { return d.calls.Load() }

// Close ends the dry run.
func (d *DryRun) Close() { d.stop(ErrClosed) }

// dryRun returns the dry run that s is part of, or nil.
func (s *Scope) dryRun() *DryRun {
	t, _ := s.Context.Value(dryRunKey{}).(*DryRun)
	return t
}

// allows counts a task, and ends the dry run if that is one too many. Outside a dry run, t is nil.
func (d *DryRun) allows(task *Task) bool {
	if d == nil || d.calls.Add(int64(task.Elements)+task.Skip) <= d.mostCalls {
		return true
	}
	d.Close()
	return false
}
