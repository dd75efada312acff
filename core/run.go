package core

import (
	"context"
	"runtime"
	"sync"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage/localcopy"
	"headrace/core/admission"
	"headrace/core/launcher"
	"headrace/core/tune"
)

// A Run is what all the stages of one iterator share.
type Run struct {
	admission.Controller // Its Memory and MemoryLimit, and the accounting.

	Threads   int
	Optimize  bool
	Seeded    bool  // The pipeline's seed was given, not drawn.
	Ranks     Ranks // Of the whole plan.
	Locations Locations
	Host      Host
	Notices   Notices
	Given     Options // As the whole plan sets them.

	local       launcher.Local
	localCopy   *localcopy.Folder // nil if there is none.
	chunkRows   int
	tuner       *tune.Tuner
	cores       chan struct{} // Holds a token for each native job that is running.
	abort       context.CancelCauseFunc
	cleanups    Group
	stages      map[*Node]*tune.Stage
	resultTypes map[*Node]*ResultType
}

func newRun(root *Node, options RunOptions) *Run {
	local := launcher.FindLocal(options.Group)
	budget := tune.NewBudget(root.Options.Threads, local)
	run := &Run{
		Threads:     budget.Threads,
		Seeded:      root.Options.Seed != nil,
		Optimize:    valueOr(root.Options.Optimize, true),
		Ranks:       root.Ranks,
		Given:       root.Options,
		Host:        Host{events: newMailbox[Event]()},
		tuner:       tune.NewTuner(budget),
		local:       local,
		chunkRows:   options.ChunkRows,
		stages:      map[*Node]*tune.Stage{},
		resultTypes: map[*Node]*ResultType{},
	}
	run.MemoryLimit = valueOr(root.Options.MemoryLimit, tune.DefaultMemoryLimit(local))
	run.Memory = &mem.Account{PreferPinned: options.HeldMemory, PoolLimit: run.PoolLimit, MemoryLimit: run.MemoryLimit}
	if o := root.Options; o.LocalCopy != nil {
		run.localCopy = localcopy.New(*o.LocalCopy, *o.LocalCopyLimit, run.Notices.Warn)
	}
	mem.SpaceOutCollectionsFor(min(run.Threads, runtime.NumCPU()), run.MemoryLimit)
	run.cores = make(chan struct{}, budget.NativeJobs())
	for _, n := range root.Steps() {
		run.stages[n], run.resultTypes[n] = &tune.Stage{Name: n.Name}, &ResultType{}
		run.tuner.Watch(run.stages[n], &n.original.history)
		run.Host.stages = append(run.Host.stages, run.stages[n])
	}
	return run
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// A Group owns goroutines. The zero value is ready.
type Group struct{ running sync.WaitGroup }

// Go starts f. If it panics, the whole run fails.
func (g *Group) Go(run *Run, f func()) {
	g.running.Go(func() {
		if err := Safely(func() error { f(); return nil }); err != nil {
			run.abort(err)
		}
	})
}

// Wait returns once every goroutine has.
func (g *Group) Wait() { g.running.Wait() }
