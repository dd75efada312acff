package tune

import (
	"math/rand/v2"
)

// A cost is what one element takes, in seconds: first a wait, and then a core.
type cost struct{ wait, cpu float64 }

// A model is a stage of a simulated pipeline.
type model struct {
	class       Class
	cost        func(element int, now float64) cost
	gil         bool // Its computing holds the lock.
	connections int  // If positive, how many can wait at once.
	fixed       int  // If positive, its width, and then it is not tuned.
}

func steady(wait, cpu float64) func(int, float64) cost {
	return func(int, float64) cost { return cost{wait, cpu} }
}

type simulatedJob struct {
	cost
	began float64
	done  bool
}

type simulatedStage struct {
	model
	knob            Knob
	first           int
	window, running []*simulatedJob
	fed, ready      int
	wasFull         bool
	reading         Reading
}

// A simulation is an ordered pipeline, with a consumer, on a machine of some cores. It moves in steps of
// tick seconds, and gives a controller the readings that the engine would.
type simulation struct {
	controller Controller
	cores      int
	stages     []*simulatedStage
	step       func(now float64) float64 // The consumer's time for an element.
	noise      *rand.Rand

	now, busyUntil, cpu float64
	taken               int
	run                 Reading
	decisions           []Decision
}

const tick = 0.00025

func simulate(budget Budget, cores int, step float64, seed uint64, models ...model) *simulation {
	s := &simulation{controller: Controller{Budget: budget}, cores: cores, noise: rand.New(rand.NewPCG(seed, 0))}
	s.step = func(float64) float64 { return step }
	for _, m := range models {
		stage := &simulatedStage{model: m, knob: NewKnob(m.class, 1024, budget)}
		if m.fixed > 0 {
			stage.knob.Width = m.fixed
		}
		stage.first = stage.knob.Width
		s.stages = append(s.stages, stage)
	}
	return s
}

// rate runs for some seconds, and returns the elements a second.
func (s *simulation) rate(seconds float64) float64 {
	before := s.taken
	for range int(seconds / tick) {
		s.consume()
		for i := len(s.stages) - 1; i >= 0; i-- {
			s.feed(i)
		}
		s.work()
		s.now += tick
		if s.run.Span += tick; s.run.Span >= 0.02 {
			s.tune()
		}
	}
	return float64(s.taken-before) / seconds
}

func (s *simulation) width(stage int) int { return s.stages[stage].knob.Width }

func (g *simulatedStage) depth() int {
	if g.class == Buffer {
		return 16 * g.knob.DepthScale
	}
	return max(CallWindow(g.knob.Width), CallWindow(g.first)*g.knob.DepthScale*min(g.knob.DepthScale-1, 1))
}

func (g *simulatedStage) take() bool {
	if g.ready == 0 {
		if g.wasFull {
			g.reading.Stalled += tick
		}
		g.reading.LowWater = 0
		return false
	}
	g.wasFull = g.wasFull && g.reading.Stalled == 0
	g.window, g.ready = g.window[1:], g.ready-1
	g.reading.LowWater = min(g.reading.LowWater, float64(g.ready)/float64(g.depth()))
	return true
}

func (s *simulation) consume() {
	for s.busyUntil <= s.now {
		if !s.stages[len(s.stages)-1].take() {
			s.run.ConsumerWait += tick
			return
		}
		s.taken++
		s.busyUntil = max(s.busyUntil, s.now-tick) + s.step(s.now)
	}
}

func (s *simulation) feed(i int) {
	g := s.stages[i]
	for len(g.running) < g.knob.Width {
		if len(g.window) >= g.depth() {
			g.wasFull = true
			return
		}
		if i > 0 && !s.stages[i-1].take() {
			return
		}
		job := &simulatedJob{cost: g.cost(g.fed, s.now), began: s.now}
		jitter := 0.9 + 0.2*s.noise.Float64()
		job.wait, job.cpu = job.wait*jitter, job.cpu*jitter
		g.window, g.running, g.fed = append(g.window, job), append(g.running, job), g.fed+1
	}
}

func (s *simulation) work() {
	var free, locked float64 // How many jobs want a core, and how many of them the lock too.
	for _, g := range s.stages {
		for _, job := range g.running {
			if job.wait <= 0 && g.gil {
				locked++
			} else if job.wait <= 0 {
				free++
			}
		}
	}
	share := min(float64(s.cores)/max(free+min(locked, 1), 1), 1)
	for _, g := range s.stages {
		runnable := tick
		if g.gil {
			runnable /= max(locked, 1)
		}
		s.advance(g, runnable, share)
		if g.reading.Looks += tick / 0.02; locked > 0 {
			g.reading.Held += tick / 0.02
		}
	}
}

func (s *simulation) advance(g *simulatedStage, runnable, share float64) {
	r, still, connected := &g.reading, g.running[:0], 0
	r.Running += tick * float64(len(g.running))
	r.Wall += tick * float64(len(g.running))
	for _, job := range g.running {
		if job.wait <= 0 {
			used := min(runnable*share, job.cpu)
			job.cpu -= used
			r.CPU, r.Queued = r.CPU+used, r.Queued+runnable*(1-share)
		} else if connected++; g.connections == 0 || connected <= g.connections {
			job.wait -= tick
		}
		if job.done = job.wait <= 0 && job.cpu <= 0; job.done {
			r.Jobs, r.Elements, r.JobTime = r.Jobs+1, r.Elements+1, r.JobTime+s.now+tick-job.began
		} else {
			still = append(still, job)
		}
	}
	for g.running = still; g.ready < len(g.window) && g.window[g.ready].done; {
		g.ready++
	}
}

func (s *simulation) tune() {
	var knobs []*Knob
	var readings []Reading
	for _, g := range s.stages {
		g.reading.Span, g.reading.Open = s.run.Span, s.run.Span
		s.run.CPU, s.run.Queued = s.run.CPU+g.reading.CPU, s.run.Queued+g.reading.Queued
		if g.fixed == 0 {
			knobs, readings = append(knobs, &g.knob), append(readings, g.reading)
		}
		g.reading = Reading{LowWater: 1}
	}
	decisions := s.controller.Step(s.run, knobs, readings)
	for _, g := range s.stages {
		g.wasFull = g.wasFull && len(decisions) == 0
	}
	s.decisions, s.cpu, s.run = append(s.decisions, decisions...), s.cpu+s.run.CPU, Reading{}
}
