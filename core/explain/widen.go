package explain

import (
	"cmp"
	"fmt"
	"slices"

	"headrace/core/traits"
	"headrace/core/tune"
)

const (
	// No stage is promised more than this from more workers, since a run with few says nothing of
	// how many requests a server or a disk takes at once.
	mostGain  = 16
	mostCalls = 256

	// What it costs to start a thread for a function.
	threadStart = 0.4e-3
	// What it costs to pass an element to a worker process and back.
	relayEach    = 4e-6
	relayPerByte = 1e-9
)

// A widening gives one stage more workers.
type widening struct {
	stage  int
	kind   string
	widths []int // To choose from, narrowest first.
	at     func(width int) cost
}

// widenCures returns the widenings that are needed, worst stage first, each on top of those before.
func (f forecast) widenCures() (cures []Cure) {
	var all []widening
	best := f
	for i := range f.Stages {
		if w, ok := f.wideningOf(i); ok && !f.Stages[i].inActors {
			all, best = append(all, w), best.with(i, f.widest(w))
		}
	}
	all = slices.DeleteFunc(all, func(w widening) bool { return best.with(w.stage, f.costs[w.stage]).speedup(best) < 1.05 })
	if f.speedup(best) < worthwhile {
		return nil
	}
	need := func(w widening) float64 { return max(f.costs[w.stage].seconds(), f.costs[w.stage].gil) }
	slices.SortStableFunc(all, func(a, b widening) int { return cmp.Compare(need(b), need(a)) })

	changed := f
	for i, w := range all {
		// The widest is enough, so there is always one.
		width := w.widths[slices.IndexFunc(w.widths, func(n int) bool { return best.with(w.stage, w.at(n)).speedup(best) < 1.03 })]
		changed = changed.with(w.stage, w.at(width))
		cure := Cure{Kind: w.kind, Stage: w.stage, Speedup: f.speedup(changed), WithPrevious: i > 0, Value: width}
		cure.Advice = f.widenAdvice(cure) + " " + changed.gain(cure)
		cures = append(cures, cure)
	}
	return cures
}

// widest returns the cost of a stage at the greatest width that may be advised.
func (f forecast) widest(w widening) cost {
	best := w.at(w.widths[0])
	for _, width := range w.widths[1:] {
		if c := w.at(width); best.seconds() > 1.25*f.costs[w.stage].seconds()/mostGain && c.seconds() < best.seconds() {
			best = c
		}
	}
	return best
}

// wideningOf returns the better of the ways, if any, to give a stage more workers.
func (f forecast) wideningOf(stage int) (_ widening, ok bool) {
	s, now := &f.Stages[stage], f.costs[stage]
	if s.Flow == traits.Nested {
		w := f.moreInputsAtOnce(stage)
		return w, len(w.widths) > 0
	}
	if !s.callsHost() && s.Calls <= 0 || !s.Costly {
		return widening{}, false
	}
	at := func(c cost) func(int) cost {
		return func(width int) cost {
			c.width, c.window, c.pieces = width, tune.CallWindow(width), float64(f.taken(stage))
			c.ramp, c.idle = f.rampOf(stage, c), min(c.slow.Seconds, ratio(c.service-c.cpu, c.slow.Count))
			return c
		}
	}
	w := widening{stage, ParallelMap, nil, at(now)}
	switch {
	case s.Calls < 0: // The tuner has tried.
	case !s.callsHost():
		w.widths = f.widthsAbove(stage, now.width, f.Threads)
	case s.Processes:
		w.widths = f.widthsAbove(stage, now.width, 4*f.Cores)
	default:
		w.widths = f.widthsAbove(stage, now.width, mostCalls)
	}
	if now.gil == 0 {
		return w, len(w.widths) > 0
	}

	relay := relayEach*float64(f.taken(stage)) + relayPerByte*float64(s.Bytes+f.bytesTaken(stage))
	moved := now
	moved.service, moved.cpu, moved.gil = now.service+relay/2, now.cpu+relay, relay/2
	// A width beyond the cores may be hiding waits, so it is kept.
	apart := widening{stage, Processes, f.widthsAbove(stage, max(s.Calls, 1)-1, max(s.Calls, f.Cores)), at(moved)}
	alone := func(c cost) float64 { return max(c.seconds(), c.gil, c.cpu/float64(f.Cores)) }
	inThreads := alone(now)
	if len(w.widths) > 0 {
		inThreads = alone(f.widest(w))
	}
	// Processes cost memory and start-up, so they must be clearly better.
	if len(apart.widths) > 0 && alone(f.widest(apart)) < 0.8*inThreads {
		return apart, true
	}
	return w, len(w.widths) > 0
}

// rampOf returns what more workers add to a run's two ends. Their threads must start, and their last
// elements come all at once, for the slowest of what follows to work through.
func (f forecast) rampOf(stage int, wider cost) float64 {
	added := float64(max(wider.width-f.costs[stage].width, 0))
	follows := max(f.stepSeconds(), wider.gil, wider.cpu/float64(f.Cores))
	for _, i := range f.after(stage) {
		follows = max(follows, f.costs[i].seconds())
	}
	return threadStart*added + min(ratio(added, float64(f.taken(stage))), 1)*follows
}

// moreInputsAtOnce keeps the cycle, and with it the order, for as long as that leaves room.
func (f forecast) moreInputsAtOnce(stage int) widening {
	s, now := &f.Stages[stage], f.costs[stage]
	width, most := max(s.Calls, 1), int(s.Size)
	if s.Calls < 0 || width >= most {
		width, most = max(most, 1), mostCalls
	}
	datasets := max(f.taken(stage), f.Stages[s.Inputs[0]].Length)
	return widening{stage, ParallelInterleave, f.widthsAbove(stage, width, int(min(int64(most), datasets))), func(width int) cost {
		c := now
		c.width, c.window, c.pieces = width, 0, float64(datasets)
		return c
	}}
}

// widthsAbove returns the round numbers after one and up to another, as far as their output fits in memory.
func (f forecast) widthsAbove(stage, width, most int) (widths []int) {
	for n := width + 1; n <= most; n++ {
		fits := float64(tune.CallWindow(n))*f.Stages[stage].bytesEach() < float64(f.MemoryLimit)/2
		if fits && (n&(n-1) == 0 || n == f.Cores || n == most) {
			widths = append(widths, n)
		}
	}
	return widths
}

// taken returns how many elements a stage has worked on.
func (r *Report) taken(stage int) int64 {
	s := &r.Stages[stage]
	if len(s.Inputs) > 0 && (s.ChoosesByValue() && !s.EndsByValue() || s.Flow == traits.Nested) {
		return r.Stages[s.Inputs[0]].Elements
	}
	return s.Elements
}

func (r *Report) bytesTaken(stage int) int64 {
	if inputs := r.Stages[stage].Inputs; len(inputs) > 0 {
		return total(r.Stages[inputs[0]].bytesEach(), r.taken(stage))
	}
	return 0
}

func (r *Report) widenAdvice(c Cure) string {
	s, name := &r.Stages[c.Stage], r.label(c.Stage)
	arguments := fmt.Sprintf("num_parallel_calls=%d", c.Value)
	if c.Kind == Processes {
		arguments += `, executor="process"`
	}
	switch {
	case s.Flow == traits.Source && !s.Parallel:
		return fmt.Sprintf("Have %s yield only what names each element, such as a path, and do the work in map(fn, %s).", name, arguments)
	case s.Function == traits.Objects:
		return fmt.Sprintf("Move the work that %s does on each element to map(fn, %s), before the batch.", name, arguments)
	case s.Function == traits.Verdicts:
		return fmt.Sprintf("Work out the verdict of %s in map(fn, %s), and %s on it with an expression.", name, arguments, s.Op)
	case s.Flow == traits.Nested && !s.Parallel:
		return fmt.Sprintf("Replace %s with interleave(fn, cycle_length=%d, %s), which changes the order.", name, c.Value, arguments)
	case s.Flow == traits.Nested && int64(c.Value) > s.Size:
		return fmt.Sprintf("Read more of the datasets of %s at once: pass cycle_length=%d, %s, which changes the order.", name, c.Value, arguments)
	case s.Flow == traits.Nested:
		return fmt.Sprintf("Read the datasets of %s in parallel: pass %s.", name, arguments)
	case !s.Parallel:
		return fmt.Sprintf("Move the work that %s does on each element to map(fn, %s).", name, arguments)
	case c.Kind == Processes:
		return fmt.Sprintf("Run %s in processes, since it holds the GIL: pass %s.", name, arguments)
	}
	return fmt.Sprintf("Run %s in parallel: pass %s, or let hr.AUTOTUNE choose.", name, arguments)
}
