package explain

import (
	"fmt"
	"math"
	"slices"
)

// A cure that gains less than this is not worth the reader's time, or the forecast's error.
const worthwhile = 1.1

// speedCures returns the cures for a bottleneck. Those that help from the first epoch on come first.
func (f forecast) speedCures(bottleneck int) []Cure {
	if f.Stages[bottleneck].inActors {
		return nil // The gain depends on the cluster's room, so a finding names the cure instead.
	}
	first, second := f.widenCures(), f.batchCure(bottleneck)
	if len(first) > 0 && len(second) > 0 && second[0].Speedup > first[len(first)-1].Speedup {
		first, second = second, first
	}
	return slices.Concat(f.optimizeCure(), f.threadsCure(bottleneck), first, second, f.cacheCure(bottleneck))
}

// cure returns the cure that makes a change, if that is worthwhile.
func (f forecast) cure(changed forecast, c Cure, format string, args ...any) []Cure {
	if c.Speedup = f.speedup(changed); c.Speedup < worthwhile {
		return nil
	}
	c.Advice = fmt.Sprintf(format, args...) + " " + changed.gain(c)
	return []Cure{c}
}

// withThreads returns a copy in which the native stages that were one width have another.
func (f forecast) withThreads(old, n int) forecast {
	f.costs, f.threads = slices.Clone(f.costs), n
	for i := range f.costs {
		if c := &f.costs[i]; c.native && c.width == old && f.Stages[i].Calls <= 0 {
			c.width = n
		}
	}
	return f
}

func (f forecast) optimizeCure() []Cure {
	if !f.serial {
		return nil
	}
	changed := f.withThreads(1, f.Threads)
	changed.serial = false
	return f.cure(changed, Cure{Kind: Optimize, Stage: len(f.Stages) - 1},
		"Leave out optimize=False, so that the stages prefetch and overlap with the training step.")
}

func (f forecast) threadsCure(bottleneck int) []Cure {
	if f.serial || f.Threads >= f.Cores {
		return nil
	}
	return f.cure(f.withThreads(f.Threads, f.Cores), Cure{Kind: MoreThreads, Stage: bottleneck, Value: f.Cores},
		"Raise threads from %d to the %d cores that this process may use.", f.Threads, f.Cores)
}

const (
	// A function this quick spends its time on being called, and not on the element.
	cheapCall = 50e-6
	// What it costs to hand a function one batch, and to copy a byte of it.
	batchCall    = 55e-6
	copyPerByte  = 0.15e-9
	defaultBatch = 256
)

func (f forecast) cheap(stage int) bool {
	s := &f.Stages[stage]
	return s.maps() && s.callsHost() && !f.Stages[s.Inputs[0]].Batched && s.Elements > 0 &&
		f.costs[stage].service/float64(s.Elements) < cheapCall
}

// batchCure moves a batch before a run of cheap maps.
func (f forecast) batchCure(bottleneck int) []Cure {
	if !f.cheap(bottleneck) {
		return nil
	}
	first := bottleneck
	for f.cheap(f.Stages[first].Inputs[0]) {
		first = f.Stages[first].Inputs[0]
	}
	var maps []int
	end, ok := first, true
	for ; ok && (f.cheap(end) || f.Stages[end].maps() && !f.Stages[end].callsHost()); end, ok = f.next(end) {
		if f.cheap(end) {
			maps = append(maps, end)
		}
	}
	size, how := defaultBatch, "Put batch(%d) before %s and unbatch() after it"
	if ok && f.Stages[end].stacks() && f.Stages[end].Size > 1 {
		size, how = int(f.Stages[end].Size), "Move batch(%d) before %s"
	}
	changed := f
	for _, i := range maps {
		s, c := &f.Stages[i], f.costs[i]
		each := c.service / float64(s.Elements)
		seconds := math.Ceil(float64(s.Elements)/float64(size))*(each+batchCall) + copyPerByte*float64(s.Bytes+f.bytesTaken(i))
		changed = changed.with(i, cost{service: seconds, cpu: seconds, gil: seconds, width: 1})
	}
	return f.cure(changed, Cure{Kind: BatchFirst, Stage: first, Value: size},
		how+", if the function can take a whole batch: it is so quick that the calls cost more than the work.", size, f.label(first))
}

// prefetchCure is for input that is quick enough on average, and comes in bursts.
func (f forecast) prefetchCure() []Cure {
	last := len(f.Stages) - 1
	step := ratio(f.stepSeconds(), float64(f.Stages[last].Elements))
	stall := 0.0
	for _, c := range f.costs {
		stall = max(stall, c.slow.Seconds)
	}
	speedup := ratio(f.ElapsedSeconds, f.stepSeconds()+f.StartUpSeconds)
	size := math.Ceil(1.5 * ratio(stall, step))
	if speedup < worthwhile || size < 2 || size*f.Stages[last].bytesEach() > float64(f.MemoryLimit)/2 {
		return nil
	}
	cure := Cure{Kind: Prefetch, Stage: last, Speedup: speedup, Value: int(size)}
	cure.Advice = fmt.Sprintf("End the pipeline with prefetch(%d), to outlast pauses of %s. %s", cure.Value, duration(stall), f.gain(cure))
	return []Cure{cure}
}
