package core

import (
	"slices"
	"time"

	"headrace/arrowio/column"
	"headrace/core/state"
	"headrace/core/tune"
)

// This file lets another process run a step's input as this one would have. Both build the same plan,
// so both know a step by its place in the input's Steps.

// A ScopeConfig is what a scope gives the steps that are opened in it.
type ScopeConfig struct {
	Seed, Epoch, Pass                           uint64
	Seeded, Splitting, Sharding, IgnoringErrors bool
	Ordinals                                    []int
	Steps                                       []state.Step // Each has the ResultType of its step, if that is fixed.
}

// InputConfig returns what another process needs in order to run the step's input.
func (s *Scope) InputConfig() ScopeConfig {
	steps := s.Node.Inputs[0].Steps()
	config := ScopeConfig{
		Seed: s.Seed, Epoch: s.Epoch, Pass: s.Pass, Steps: pipelineOf(steps).Describe(),
		Seeded: s.Seeded, Splitting: s.Splitting, Sharding: s.Sharding, IgnoringErrors: s.IgnoringErrors,
	}
	for i, n := range steps {
		config.Ordinals = append(config.Ordinals, s.ordinals[n.original])
		if r := s.resultTypes[n]; r != nil {
			config.Steps[i].Returns.Type = r.current()
		}
	}
	return config
}

// A StatsExporter is a run's side of the steps that it performs for another process.
type StatsExporter struct {
	run      *Run
	steps    []*Node       // The run's own.
	numbers  map[*Node]int // Of each among the other process's steps.
	reported []StatsDelta
}

// ApplyConfig puts the scope in another process's config for original. The step's input must be made of
// original's steps, of stand-ins for them, and of added steps that draw nothing.
func (s *Scope) ApplyConfig(original *Node, config ScopeConfig) (*StatsExporter, error) {
	steps := original.Steps()
	if len(config.Steps) != len(steps) || len(config.Ordinals) != len(steps) {
		return nil, Errorf(PlanError, "the plan has other steps there. Install the same release of Headrace on every machine.")
	}
	s.Seed, s.Epoch, s.Pass, s.ordinals = config.Seed, config.Epoch, config.Pass, ordinals{}
	s.Seeded, s.Splitting, s.Sharding, s.IgnoringErrors = config.Seeded, config.Splitting, config.Sharding, config.IgnoringErrors
	numbers := map[*Node]int{}
	for i, here := range pipelineOf(steps).Describe() {
		if there := config.Steps[i]; here.Files != there.Files || here.Identity != there.Identity {
			return nil, Errorf(DataError, "%s finds other data there than when the dataset was built. Every machine "+
				"must see the same files under the same paths; if they have changed, build the dataset again.", steps[i].Name)
		}
		numbers[steps[i].original], s.ordinals[steps[i].original] = i, config.Ordinals[i]
	}
	e := &StatsExporter{run: s.Run, steps: s.Node.Inputs[0].Steps(), numbers: map[*Node]int{}, reported: make([]StatsDelta, len(steps))}
	for _, n := range e.steps {
		if i, known := numbers[n.original]; known {
			e.numbers[n] = i
			s.resultTypes[n].suggest(config.Steps[i].Returns.Type)
		} else {
			e.numbers[n] = e.numbers[n.Inputs[0]] // An added step may do its input's work, as a split does a reader's.
		}
	}
	return e, nil
}

// A StatsDelta is what one step has done in another process since the delta before.
type StatsDelta struct {
	Step              int
	Elements, Bytes   int64           `json:",omitempty"`
	Busy, CPU, Queued time.Duration   `json:",omitempty"`
	Width             int             `json:",omitempty"`
	Returns           column.Declared `json:",omitzero"`
}

// Deltas returns one for each step that has anything new to tell.
func (e *StatsExporter) Deltas() (deltas []StatsDelta) {
	sums := make([]StatsDelta, len(e.reported))
	for _, n := range e.steps {
		sum, stage := &sums[e.numbers[n]], e.run.stages[n]
		totals := stage.Totals()
		sum.Elements, sum.Bytes = max(sum.Elements, totals.Elements), max(sum.Bytes, totals.Bytes)
		sum.Busy, sum.CPU, sum.Queued = sum.Busy+totals.Busy, sum.CPU+totals.CPU, sum.Queued+totals.Queued
		sum.Width = max(sum.Width, stage.Parallelism())
		if t := e.run.resultTypes[n].current(); t != nil {
			sum.Returns.Type = t
		}
	}
	for i, sum := range sums {
		was := e.reported[i]
		if sum == was {
			continue
		}
		delta := StatsDelta{
			Step: i, Elements: sum.Elements - was.Elements, Bytes: sum.Bytes - was.Bytes, Width: sum.Width,
			Busy: sum.Busy - was.Busy, CPU: sum.CPU - was.CPU, Queued: sum.Queued - was.Queued,
		}
		if sum.Returns != was.Returns {
			delta.Returns = sum.Returns
		}
		deltas, e.reported[i] = append(deltas, delta), sum
	}
	return deltas
}

// A StatsImporter is a run's side of the steps that one of several other processes performs for it.
type StatsImporter struct {
	ScopeConfig // With the result types that this process has fixed, so that its successor keeps them.

	scope     *Scope
	steps     []*Node
	processes int
}

// NewStatsImporter begins the record of the step's input in one of so many processes.
func (s *Scope) NewStatsImporter(config ScopeConfig, processes int) *StatsImporter {
	config.Steps = slices.Clone(config.Steps)
	return &StatsImporter{config, s, s.Node.Inputs[0].Steps(), processes}
}

// Add adds a delta to the run's statistics and result types.
func (m *StatsImporter) Add(t StatsDelta) {
	if t.Returns.Type != nil {
		m.Steps[t.Step].Returns = t.Returns
	}
	if m.scope.Inner {
		return
	}
	m.scope.resultTypes[m.steps[t.Step]].suggest(t.Returns.Type)
	stage := m.scope.stages[m.steps[t.Step]]
	stage.AddElements(int(t.Elements))
	stage.AddBytes(int(t.Bytes))
	stage.Widen(t.Width * m.processes)
	stage.AddHostUsage(tune.Usage{CPU: t.CPU, Queued: t.Queued})
	if now := time.Now(); t.Busy >= 0 {
		stage.Worked(now.Add(-t.Busy), t.Busy)
	} else {
		stage.Waited(now, -t.Busy)
	}
}
