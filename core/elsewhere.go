package core

import (
	"slices"
	"time"

	"headrace/arrowio/column"
	"headrace/core/tune"
)

// This file lets another process run a step's input as this one would have. Both build the same plan,
// so both know a step by its place in the input's Steps.

// A Setting is what a scope gives the steps that are opened in it.
type Setting struct {
	Seed, Epoch, Pass                      uint64
	Seeded, Splitting, Sharding, Forgiving bool
	Ordinals                               []int
	Steps                                  []StateStep // Each has the Signature of its step, if that is fixed.
}

// InputSetting returns the setting of the step's input.
func (s *Scope) InputSetting() Setting {
	steps := s.Node.Inputs[0].Steps()
	setting := Setting{
		Seed: s.Seed, Epoch: s.Epoch, Pass: s.Pass, Steps: blankState(steps).Steps,
		Seeded: s.Seeded, Splitting: s.Splitting, Sharding: s.Sharding, Forgiving: s.Forgiving,
	}
	for i, n := range steps {
		setting.Ordinals = append(setting.Ordinals, s.ordinals[n.written])
		if g := s.signatures[n]; g != nil {
			setting.Steps[i].Returns.Type = g.current()
		}
	}
	return setting
}

// StandInFor makes a step that was just built draw as original does, and count as that one.
func (n *Node) StandInFor(original *Node) { n.written = original.written }

// A Deputy is a run's side of the steps that it performs for another process.
type Deputy struct {
	run      *Run
	steps    []*Node       // The run's own.
	places   map[*Node]int // Of each among the other process's steps.
	reported []Tally
}

// Deputize puts the scope in another process's setting for original. The step's input must be made of
// original's steps, of stand-ins for them, and of added steps that draw nothing.
func (s *Scope) Deputize(original *Node, setting Setting) (*Deputy, error) {
	steps := original.Steps()
	if len(setting.Steps) != len(steps) || len(setting.Ordinals) != len(steps) {
		return nil, Errorf(PlanError, "the plan has other steps there. Install the same release of Headrace on every machine.")
	}
	s.Seed, s.Epoch, s.Pass, s.ordinals = setting.Seed, setting.Epoch, setting.Pass, ordinals{}
	s.Seeded, s.Splitting, s.Sharding, s.Forgiving = setting.Seeded, setting.Splitting, setting.Sharding, setting.Forgiving
	written := map[*Node]int{}
	for i, here := range blankState(steps).Steps {
		if there := setting.Steps[i]; here.Files != there.Files || here.Step != there.Step {
			return nil, Errorf(DataError, "%s finds other data there than when the dataset was built. Every machine "+
				"must see the same files under the same paths; if they have changed, build the dataset again.", steps[i].Name)
		}
		written[steps[i].written], s.ordinals[steps[i].written] = i, setting.Ordinals[i]
	}
	d := &Deputy{run: s.Run, steps: s.Node.Inputs[0].Steps(), places: map[*Node]int{}, reported: make([]Tally, len(steps))}
	for _, n := range d.steps {
		if i, known := written[n.written]; known {
			d.places[n] = i
			s.signatures[n].suggest(setting.Steps[i].Returns.Type)
		} else {
			d.places[n] = d.places[n.Inputs[0]] // An added step may do its input's work, as a split does a reader's.
		}
	}
	return d, nil
}

// suggest is how a signature learns of a type that was fixed elsewhere. The first suggestion stays.
func (g *Signature) suggest(t *column.Type) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.saved == nil {
		g.saved = t
	}
}

// A Tally is what one step has done in another process since the tally before.
type Tally struct {
	Step              int
	Elements, Bytes   int64           `json:",omitempty"`
	Busy, CPU, Queued time.Duration   `json:",omitempty"`
	Width             int             `json:",omitempty"`
	Returns           column.Declared `json:",omitzero"`
}

// Tallies returns one for each step that has anything new to tell.
func (d *Deputy) Tallies() (news []Tally) {
	sums := make([]Tally, len(d.reported))
	for _, n := range d.steps {
		sum, stage := &sums[d.places[n]], d.run.stages[n]
		totals := stage.Totals()
		sum.Elements, sum.Bytes = max(sum.Elements, totals.Elements), max(sum.Bytes, totals.Bytes)
		sum.Busy, sum.CPU, sum.Queued = sum.Busy+totals.Busy, sum.CPU+totals.CPU, sum.Queued+totals.Queued
		sum.Width = max(sum.Width, stage.Parallelism())
		if t := d.run.signatures[n].current(); t != nil {
			sum.Returns.Type = t
		}
	}
	for i, sum := range sums {
		was := d.reported[i]
		if sum == was {
			continue
		}
		tally := Tally{
			Step: i, Elements: sum.Elements - was.Elements, Bytes: sum.Bytes - was.Bytes, Width: sum.Width,
			Busy: sum.Busy - was.Busy, CPU: sum.CPU - was.CPU, Queued: sum.Queued - was.Queued,
		}
		if sum.Returns != was.Returns {
			tally.Returns = sum.Returns
		}
		news, d.reported[i] = append(news, tally), sum
	}
	return news
}

// A Ledger is a run's side of the steps that one of several other processes performs for it.
type Ledger struct {
	Setting // With the signatures that this process has fixed, so that its successor keeps them.

	scope     *Scope
	steps     []*Node
	processes int
}

// NewLedger begins the record of the step's input in one of so many processes.
func (s *Scope) NewLedger(setting Setting, processes int) *Ledger {
	setting.Steps = slices.Clone(setting.Steps)
	return &Ledger{setting, s, s.Node.Inputs[0].Steps(), processes}
}

// Enter adds a tally to the run's statistics and signatures.
func (l *Ledger) Enter(t Tally) {
	if t.Returns.Type != nil {
		l.Steps[t.Step].Returns = t.Returns
	}
	if l.scope.Inner {
		return
	}
	l.scope.signatures[l.steps[t.Step]].suggest(t.Returns.Type)
	stage := l.scope.stages[l.steps[t.Step]]
	stage.AddElements(int(t.Elements))
	stage.AddBytes(int(t.Bytes))
	stage.Widen(t.Width * l.processes)
	stage.AddHostUsage(tune.Usage{CPU: t.CPU, Queued: t.Queued})
	if now := time.Now(); t.Busy >= 0 {
		stage.Worked(now.Add(-t.Busy), t.Busy)
	} else {
		stage.Waited(now, -t.Busy)
	}
}

// Relay adds one of another run's notices.
func (n *Notices) Relay(notice Notice) {
	if notice.Kind == skippedNotice {
		n.skipped.Add(1)
	}
	n.add(notice)
}

// A Renumbering lists the first origin in this run of each of another run's places.
type Renumbering []Origin

// Apply returns one of the other run's tags as this run's.
func (r Renumbering) Apply(t Tag) Tag {
	return Tag{t.Key, r[t.Origin>>recordBits].Record(int64(t.Origin))}
}
