package core

import (
	"errors"
	"io"

	"headrace/core/explain"
	"headrace/core/traits"
	"headrace/core/tune"
)

// Report returns the statistics so far, with the bottleneck and the cures.
func (it *Iterator) Report() explain.Report {
	it.mu.Lock()
	elapsed, waited := it.clock.Times()
	r := explain.Report{
		ElapsedSeconds: elapsed.Seconds(), StartUpSeconds: it.consumer.startUp.Seconds(), Finished: errors.Is(it.outcome, io.EOF),
		PeakBytes: it.Memory.Peak(), MemoryLimit: it.MemoryLimit, Skipped: it.Notices.skipped.Load(),
		Threads: it.Threads, Cores: tune.NewBudget(nil, it.local).Threads, Unoptimized: !it.Optimize,
		LeftOver: it.gate.LeftOver(), LocalCopy: it.localCopy.Stats(),
	}
	it.mu.Unlock()
	r.InputWaitFraction = float64(waited) / float64(max(elapsed, 1))

	numbers := map[*Node]int{}
	for i, n := range it.root.Steps() {
		stage := measure(it.stages[n], r.ElapsedSeconds)
		stage.Step, numbers[n] = stepOf(n), i
		for _, input := range n.Inputs {
			if stage.Batched {
				stage.TagBytes = r.Stages[numbers[input]].TagBytes
			}
			stage.Inputs = append(stage.Inputs, numbers[input])
			stage.Drawn = stage.Drawn || r.Stages[numbers[input]].Drawn
		}
		if stage.Flow == traits.Batch {
			stage.TagBytes *= stage.Size
		}
		r.Stages = append(r.Stages, stage)
	}
	return r.Advised()
}

func measure(s *tune.Stage, elapsed float64) explain.Stage {
	t := s.Totals()
	return explain.Stage{
		Name: s.Name, Elements: t.Elements, Bytes: t.Bytes, Parallelism: s.Parallelism(), Buffer: s.Depth(),
		BusySeconds: t.Busy.Seconds(), CPUSeconds: t.CPU.Seconds(), QueuedSeconds: t.Queued.Seconds(),
		GILHeld: t.GILHeld, Stragglers: s.Durations.Stragglers(), Kind: t.Kind(t.Busy.Seconds() / max(elapsed, 1e-9)),
	}
}

func stepOf(n *Node) explain.Step {
	flow := n.Traits.Flow
	drawsOrder := flow == traits.Source || flow == traits.Reorder || flow == traits.Nested
	step := explain.Step{
		Set: n.Traits, Op: n.OriginalSpec().Op, TagBytes: TagBytes, Length: n.RankLength(), Endless: n.Length == Infinite,
		Batched: n.Depth > 0, Indexed: n.Indexed, Shuffled: n.Shuffled,
		Drawn: n.Draws() && !drawsOrder || n.Traits.Function == traits.Objects,
	}
	if reader, ok := n.Op.(interface{ FilesAtOnce() int }); ok {
		step.Files, step.FileBytes, step.FilesAtOnce = n.Listing.Summary.Count, n.Listing.Summary.Bytes, reader.FilesAtOnce()
	}
	return step
}
