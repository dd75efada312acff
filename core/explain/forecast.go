package explain

import (
	"math"
	"slices"

	"headrace/core/tune"
)

// A forecast is a model of a run, which a cure changes. Stages overlap, so the run takes as long as
// the slowest of its parts: a stage, the cores, the GIL, or the consumer.
type forecast struct {
	*Report
	costs   []cost // Of each stage.
	threads int
	serial  bool // The stages take turns with each other and the consumer.

	// What the model leaves unexplained of the measured run: a time, and then a factor on the rest.
	fixed, scale float64
	measured     float64 // The model's time for the stages as they were.
}

// A cost is the work of one stage, in seconds.
type cost struct {
	service  float64 // Summed over the workers, without any wait for a core or the GIL.
	cpu, gil float64 // The parts of that which need a core, and the GIL.
	ramp     float64 // What the workers that a cure adds cost at the two ends of the run.
	idle     float64 // How long a slow call's wait leaves the cores idle at one end, where no work overlaps it.
	native   bool
	width    int
	window   int     // How many jobs may be under way behind a slow one.
	pieces   float64 // How many things the workers have to share out, or 0 if there are plenty.
	slow     tune.Stragglers
}

func newForecast(r *Report) forecast {
	f := forecast{Report: r, threads: r.Threads, serial: r.Unoptimized, scale: 1}
	for i := range r.Stages {
		f.costs = append(f.costs, r.costOf(&r.Stages[i]))
	}
	f.discountGILWaits()
	elapsed, step := r.ElapsedSeconds, r.stepSeconds()
	// A plan that is run as written may still prefetch, and then the turns add up to more than it took.
	if f.serial = f.serial && f.limit().seconds+step < 1.1*elapsed; f.serial {
		elapsed, step = elapsed-step, 0
	}
	if f.measured = f.limit().seconds; f.measured > step || f.measured > 0 && r.InputWaitFraction > 0.5 {
		if !r.contended() {
			f.fixed = min(max(elapsed-max(f.measured, step+r.StartUpSeconds), 0), r.StartUpSeconds)
		}
		f.scale = max((elapsed-f.fixed)/f.measured, 1)
	}
	return f
}

func (r *Report) costOf(s *Stage) cost {
	c := cost{
		service: max(s.BusySeconds-s.QueuedSeconds, s.CPUSeconds), cpu: s.CPUSeconds, native: !s.callsHost(),
		width: s.Parallelism, window: s.Buffer, slow: s.Stragglers,
	}
	if mean := ratio(s.BusySeconds, r.ElapsedSeconds); mean > 1.1*float64(c.width) {
		c.width = int(math.Ceil(1.25 * mean)) // The tuner has since found that it had workers to spare.
	}
	if s.inActors {
		c.cpu, c.native, c.window = 0, false, 0
		return c
	}
	if s.callsHost() && !s.Processes {
		c.gil = min(s.CPUSeconds, s.GILHeld*min(c.service, r.ElapsedSeconds))
	}
	if cpu, queued := r.coreTimes(); s.unsampled() && queued > 0 {
		c.cpu *= cpu / (cpu + queued) // It will have queued as much as the others.
		c.service = c.cpu
	}
	return c
}

// unsampled reports whether all of a stage's time passes for computing, for want of a measurement.
func (s *Stage) unsampled() bool { return !s.callsHost() && s.CPUSeconds >= s.BusySeconds }

// coreTimes returns how long the stages were measured to run on a core, and to queue for one.
func (r *Report) coreTimes() (cpu, queued float64) {
	for _, s := range r.Stages {
		if !s.unsampled() && !s.inActors {
			cpu, queued = cpu+s.CPUSeconds, queued+s.QueuedSeconds
		}
	}
	return cpu, queued
}

// contended reports whether something other than the pipeline kept it from its cores.
func (r *Report) contended() bool {
	cpu, queued := r.coreTimes()
	return queued > 0.3*r.ElapsedSeconds && queued > cpu/2 && cpu < 0.4*float64(r.Cores)*r.ElapsedSeconds
}

// discountGILWaits is for a run in which the GIL was hardly ever free. A stage that needs much of
// it then spent the rest of its time waiting for it, which is no part of its work.
func (f forecast) discountGILWaits() {
	wanted := 0.0
	for i, c := range f.costs {
		wanted += c.gil + ratio(c.gil, c.cpu)*f.Stages[i].QueuedSeconds
	}
	for i := range f.costs {
		if c := &f.costs[i]; wanted > 0.75*f.ElapsedSeconds && c.gil > 0.2*f.ElapsedSeconds && c.gil > 0.7*c.cpu {
			c.service, c.slow = c.cpu, tune.Stragglers{}
		}
	}
}

// seconds returns how long the stage would take alone, with cores to spare.
func (c cost) seconds() float64 {
	seconds := c.service / float64(c.width)
	if c.pieces > 0 {
		seconds = c.service / c.pieces * math.Ceil(c.pieces/float64(c.width))
	}
	if c.window > 0 {
		// The output keeps its order, so each straggler holds up all but the jobs in its window.
		stalls := min(c.slow.Count, math.Ceil(float64(c.slow.Among)/float64(c.window)))
		seconds = max(seconds, min(stalls*c.slow.Seconds, c.service))
	}
	return seconds + c.ramp
}

// What stages can run short of.
type resource int

const (
	workers resource = iota
	gil
	threads
	cores
)

// A limit is the part of the pipeline that needs the most time, and the stage that is most to blame.
type limit struct {
	seconds float64
	stage   int
	of      resource
}

func (f forecast) limit() limit {
	var worst limit
	share := func(of resource, among int, use func(cost) float64) {
		total, most, blamed := 0.0, 0.0, 0
		for i, c := range f.costs {
			if total += use(c); use(c) > most {
				most, blamed = use(c), i
			}
		}
		if among == 0 {
			total, among = most, 1
		}
		// What is shared is the better reason, where it explains nearly as much.
		if seconds := total / float64(among); seconds > 0.9*worst.seconds {
			worst = limit{max(seconds, worst.seconds), blamed, of}
		}
	}
	if f.serial {
		share(workers, 1, cost.seconds)
	} else {
		share(workers, 0, cost.seconds)
	}
	share(gil, 1, func(c cost) float64 { return c.gil })
	share(threads, f.threads, func(c cost) float64 {
		if c.native {
			return c.cpu
		}
		return 0
	})
	share(cores, f.Cores, func(c cost) float64 { return c.cpu + c.idle*float64(f.Cores) })
	return worst
}

// seconds returns how long the run would take.
func (f forecast) seconds() float64 {
	stages := f.limit().seconds
	if f.serial {
		return f.fixed + f.scale*stages + f.stepSeconds()
	}
	return f.fixed + max(f.scale*stages, f.stepSeconds()+f.StartUpSeconds*min(ratio(stages, f.measured), 1))
}

// speedup returns how many times as fast a changed forecast is.
func (f forecast) speedup(changed forecast) float64 {
	return max(ratio(f.seconds(), changed.seconds()), 1)
}

// with returns a copy in which a stage has another cost.
func (f forecast) with(stage int, c cost) forecast {
	f.costs = slices.Clone(f.costs)
	f.costs[stage] = c
	return f
}
