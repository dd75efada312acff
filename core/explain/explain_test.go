package explain

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
	"headrace/core/traits"
	"headrace/core/tune"
)

const (
	count = 1024
	mib   = 1 << 20
)

// kindsOfStep has the traits that advice depends on, with a function for each step that can take one.
var kindsOfStep = map[string]traits.Set{
	"range":           {Flow: traits.Source},
	"read_csv":        {Flow: traits.Source},
	"read_parquet":    {Flow: traits.Source},
	"read_text":       {Flow: traits.Source},
	"read_webdataset": {Flow: traits.Source},
	"from_generator":  {Flow: traits.Source, Code: costly(traits.Values, false)},
	"from_sequence":   {Flow: traits.Source, Code: costly(traits.Values, true)},
	"map":             {Flow: traits.OneToOne, Split: traits.SplitAnywhere, Code: costly(traits.Values, true)},
	"random_map":      {Flow: traits.OneToOne, Split: traits.SplitAnywhere, Code: costly(traits.Values, true)},
	"filter":          {Flow: traits.Subset, Code: costly(traits.Verdicts, false)},
	"interleave":      {Flow: traits.Nested, Code: costly(traits.Datasets, true)},
	"flat_map":        {Flow: traits.Nested, Code: costly(traits.Datasets, false)},
	"batch":           {Flow: traits.Batch, IgnoresValues: true},
	"shuffle":         {Flow: traits.Reorder},
	"cache":           {Flow: traits.Replay},
	"repeat":          {Flow: traits.Repeat},
	"zip":             {Flow: traits.Zip},
	"prefetch":        {Flow: traits.PassThrough, Split: traits.SplitAnywhere},
	"with_options":    {Flow: traits.PassThrough, Split: traits.SplitAnywhere, OptionsOnly: true},
	"on_ray":          {Flow: traits.Remote},
}

func costly(function traits.Function, parallel bool) traits.Code {
	return traits.Code{Function: function, Costly: true, Parallel: parallel}
}

type change func(*Stage)

// stage makes up a step that gives 1,024 numbers in no time.
func stage(op string, changes ...change) Stage {
	s := Stage{Name: op, Elements: count, Bytes: 8 * count, Parallelism: 1, Step: Step{Set: kindsOfStep[op], Op: op, Length: count}}
	for _, apply := range changes {
		apply(&s)
	}
	return s
}

func function(op, name string, changes ...change) Stage {
	return stage(op, append(changes, func(s *Stage) { s.Name = op + "(" + name + ")" })...)
}

func waits(seconds float64) change {
	return func(s *Stage) { s.BusySeconds, s.Kind = s.BusySeconds+seconds, tune.Waiting }
}

func computes(seconds float64) change {
	return func(s *Stage) { s.BusySeconds, s.CPUSeconds = s.BusySeconds+seconds, seconds }
}

func holdsGIL(s *Stage) { s.GILHeld = 1 }

func calls(n int) change { return func(s *Stage) { s.Calls, s.Parallelism = n, n } }

func size(n int64) change { return func(s *Stage) { s.Size = n } }

func gives(bytesEach int64) change { return func(s *Stage) { s.Bytes = bytesEach * s.Elements } }

// run makes up the report of a chain of stages on 8 cores.
func run(elapsed, step float64, stages ...Stage) Report {
	for i := 1; i < len(stages); i++ {
		stages[i].Inputs = []int{i - 1}
	}
	return Report{
		ElapsedSeconds: elapsed, InputWaitFraction: 1 - step/elapsed, MemoryLimit: 1024 * mib,
		Threads: 8, Cores: 8, Finished: true, Stages: stages,
	}
}

func cureOf(t *testing.T, r Report, kind string) Cure {
	t.Helper()
	advised := r.Advised()
	i := slices.IndexFunc(advised.Cures, func(c Cure) bool { return c.Kind == kind })
	require.GreaterOrEqual(t, i, 0, advised.Explain())
	return advised.Cures[i]
}

func kinds(r Report) (kinds []string) {
	for _, c := range r.Advised().Cures {
		kinds = append(kinds, c.Kind)
	}
	return kinds
}

func TestASlowCallAtOneEndAddsToTheTimeOfTheCores(t *testing.T) {
	slowCalls := func(s *Stage) { s.Buffer, s.Stragglers = 4, tune.Stragglers{Count: 2, Seconds: 4, Among: count} }
	r := run(88, 0.1, stage("range"), function("map", "f", computes(80), waits(8), slowCalls))
	require.InEpsilon(t, 88/(80.0/8+4), cureOf(t, r, ParallelMap).Speedup, 0.03)

	r = run(88, 0.1, stage("range"), function("map", "f", computes(88), slowCalls))
	require.InEpsilon(t, 8, cureOf(t, r, ParallelMap).Speedup, 0.03, "long tasks that compute leave no core idle")
}

func TestTheFirstCure(t *testing.T) {
	source := stage("range")
	fewFiles := stage("range", func(s *Stage) { s.Elements, s.Length = 6, 6 })
	stragglers := func(s *Stage) { s.Buffer, s.Stragglers = 4, tune.Stragglers{Count: 16, Seconds: 1, Among: count} }
	oneThread := run(10, 0.1, stage("read_parquet", computes(10)))
	oneThread.Threads = 1
	asWritten := run(16, 6, function("from_generator", "f", waits(10)))
	asWritten.Unoptimized = true

	for name, want := range map[string]struct {
		report     Report
		bottleneck string
		kind       string
		value      int
		speedup    float64
		advice     string
	}{
		"waiting is hidden until the step is the slowest": {
			run(40, 10, source, function("map", "f", waits(40))),
			"map(f)", ParallelMap, 4, 4, "num_parallel_calls=4, or let hr.AUTOTUNE choose. Predicted: 4.0 times as fast",
		},
		"no more than a 16-fold gain is promised": {
			run(400, 0.1, source, function("map", "f", waits(400))), "map(f)", ParallelMap, 16, 16, "16 times",
		},
		"computing stops at the cores": {
			run(40, 0.1, source, function("map", "f", computes(40))), "map(f)", ParallelMap, 8, 8, "in parallel",
		},
		"the GIL needs processes": {
			run(40, 0.1, source, function("map", "f", computes(40), holdsGIL)), "map(f)", Processes, 8, 8, `executor="process"`,
		},
		"threads that queue for the GIL are not taken to wait": {
			run(40, 0.1, source, function("map", "f", computes(40), waits(120), holdsGIL, calls(4))),
			"map(f)", Processes, 8, 8, "since it holds the GIL",
		},
		"a little Python beside much waiting stays in threads": {
			run(40, 0.1, source, function("map", "f", computes(4), waits(36), func(s *Stage) { s.GILHeld = 0.1 })),
			"map(f)", ParallelMap, 16, 10, "in parallel",
		},
		"stragglers need a window far beyond their mean": {
			run(20, 4, source, function("map", "f", waits(20), stragglers)), "map(f)", ParallelMap, 256, 5, "in parallel",
		},
		"an interleave keeps its order": {
			run(40, 0.1, source, function("interleave", "f", waits(40), size(4))),
			"interleave(f)", ParallelInterleave, 4, 4, "in parallel: pass num_parallel_calls=4.",
		},
		"a full cycle grows, as far as there are files": {
			run(30, 0.1, fewFiles, function("interleave", "f", waits(60), size(2), calls(2))),
			"interleave(f)", ParallelInterleave, 6, 3, "cycle_length=6, num_parallel_calls=6, which changes the order",
		},
		"a flat_map becomes an interleave": {
			run(40, 10, source, function("flat_map", "f", waits(40))), "flat_map(f)", ParallelInterleave, 4, 4, "Replace flat_map(f) with interleave",
		},
		"a generator hands its work to a map": {
			run(40, 10, function("from_generator", "f", waits(40))), "from_generator(f)", ParallelMap, 4, 4, "do the work in map(",
		},
		"a cheap map follows the batch": {
			run(0.004, 0.001, source, function("map", "f", computes(0.004), holdsGIL), stage("batch", size(128))),
			"map(f)", BatchFirst, 128, 4, "Move batch(128) before map(f)",
		},
		"a cheap map with no batch gets one": {
			run(0.004, 0.001, source, function("map", "f", computes(0.004), holdsGIL)), "map(f)", BatchFirst, 256, 4, "and unbatch() after it",
		},
		"too few threads": {oneThread, "read_parquet", MoreThreads, 8, 8, "Raise threads from 1 to the 8 cores"},
		"no prefetching":  {asWritten, "from_generator(f)", Optimize, 0, 1.6, "Leave out optimize=False"},
	} {
		t.Run(name, func(t *testing.T) {
			r := want.report.Advised()
			require.Equal(t, &want.bottleneck, r.Bottleneck)
			require.NotEmpty(t, r.Cures)
			cure := r.Cures[0]
			require.Equal(t, []any{want.kind, want.value}, []any{cure.Kind, cure.Value}, r.Explain())
			require.InEpsilon(t, want.speedup, cure.Speedup, 0.03)
			require.Contains(t, cure.Advice, want.advice)
		})
	}
}

func TestASlowConsumerIsToldThatInputIsNotTheBottleneck(t *testing.T) {
	r := run(10, 9.9, stage("range"), function("map", "f", waits(5))).Advised()
	require.Nil(t, r.Bottleneck)
	require.Empty(t, r.Cures)
	require.Contains(t, r.Explain(), "Input is not the bottleneck")
}

func TestAFunctionThatTakesTheGILFromASlowConsumerIsNamed(t *testing.T) {
	r := run(10, 9.9, stage("range"), function("map", "f", computes(6), holdsGIL)).Advised()
	require.Nil(t, r.Bottleneck)
	require.Contains(t, r.Explain(), "Your functions hold the GIL 60% of the time")
}

func TestASlowStartIsNoBottleneck(t *testing.T) {
	r := run(10, 7, stage("read_text", computes(5)), stage("shuffle", size(100)))
	r.StartUpSeconds = 3
	require.Nil(t, r.Advised().Bottleneck)
	require.Empty(t, kinds(r))
	require.Contains(t, r.Advised().Explain(), "The first element took 3 s.")
}

func TestBurstsAreCuredByPrefetching(t *testing.T) {
	pauses := func(s *Stage) { s.Stragglers = tune.Stragglers{Count: 3, Seconds: 1, Among: count} }
	cure := cureOf(t, run(12.8, 10.24, stage("range"), function("map", "f", waits(4), pauses)), Prefetch)
	require.Equal(t, 150, cure.Value)
	require.InDelta(t, 1.25, cure.Speedup, 0.001)
}

func TestTwoSlowStagesAreCuredInTurn(t *testing.T) {
	r := run(40, 5, stage("range"), function("map", "f", waits(20)), function("map", "f", waits(40))).Advised()
	first, second := r.Cures[0], r.Cures[1]
	require.Equal(t, []any{2, 8, false}, []any{first.Stage, first.Value, first.WithPrevious})
	require.Contains(t, first.Advice, "Run map(f) #2 in parallel")
	require.Contains(t, first.Advice, "2.0 times as fast, and the bottleneck is then map(f).")
	require.Equal(t, []any{1, 4, true}, []any{second.Stage, second.Value, second.WithPrevious})
	require.InEpsilon(t, 8, second.Speedup, 0.03)
}

func TestTwoStagesThatShareTheGILBothGoToProcesses(t *testing.T) {
	half := []change{computes(20), waits(20), holdsGIL}
	r := run(40, 0.1, stage("range"), function("map", "f", half...), function("map", "g", half...))
	require.Equal(t, []string{Processes, Processes, CacheInMemory}, kinds(r))
	require.InEpsilon(t, 8, r.Advised().Cures[1].Speedup, 0.02)
}

func TestNoMoreWorkersAreAdvisedWhereTheyCannotHelp(t *testing.T) {
	tuned := func(s *Stage) { s.Calls, s.Parallelism = -1, 24 }
	require.Equal(t, []string{CacheInMemory}, kinds(run(10, 1, stage("range"), function("map", "f", waits(240), tuned))))

	full := run(10, 1, stage("range"), function("map", "f", computes(80), calls(8)))
	require.Equal(t, []string{CacheInMemory}, kinds(full))
	require.Contains(t, full.Advised().Explain(), "keeps all 8 of its cores busy")
}

func TestABusyMachineIsNamedAndDoesNotMoveTheBlame(t *testing.T) {
	queues := func(s *Stage) { s.BusySeconds, s.QueuedSeconds, s.Parallelism = 80, 70, 8 }
	r := run(10, 0.1, stage("read_csv", computes(10), queues), stage("batch", computes(4))).Advised()
	require.Equal(t, "read_csv", *r.Bottleneck)
	require.Contains(t, r.Explain(), "got one only 12% of the time")
	require.NotContains(t, r.Explain(), "keeps")
}

func TestAStageThatTheTunerHasNarrowedIsNotBlamed(t *testing.T) {
	narrowed := func(s *Stage) { s.Calls, s.Parallelism = -1, 2 }
	r := run(10, 1, stage("range"), function("map", "f", waits(50), narrowed), function("map", "g", waits(9.8)))
	require.Equal(t, "map(g)", *r.Advised().Bottleneck)
}

func TestTheAdvisedCallsFitInMemory(t *testing.T) {
	r := run(400, 0.1, stage("range"), function("map", "f", waits(400), gives(40*mib)))
	require.Equal(t, 4, cureOf(t, r, ParallelMap).Value)
}

func TestACacheComesWithItsSizeAndWhetherItFits(t *testing.T) {
	decode := func(changes ...change) Report {
		return run(40, 10, stage("range"), function("map", "f", waits(40)), function("map", "g", append(changes, waits(20))...), stage("batch"))
	}
	fits := cureOf(t, decode(gives(mib/2)), CacheInMemory)
	require.Equal(t, []any{2, int64(512 * mib)}, []any{fits.Stage, fits.Bytes})
	require.Contains(t, fits.Advice, "Add cache() after map(g). It would hold 512 MiB, which fits in the memory limit of 1 GiB.")
	require.InEpsilon(t, 4, fits.Speedup, 0.01)

	require.Contains(t, cureOf(t, decode(gives(2*mib)), CacheOnDisk).Advice, "2 GiB, which does not fit")

	early := decode(gives(mib), func(s *Stage) { s.Length = 10 * count })
	require.Equal(t, int64(10240*mib), cureOf(t, early, CacheOnDisk).Bytes, "the size is of a whole pass")

	unknown := decode(gives(mib), func(s *Stage) { s.Length = -1 })
	unknown.Finished = false
	require.Contains(t, cureOf(t, unknown, CacheInMemory).Advice, "At 1 MiB each, 1,024 elements fit")

	beforeDraws := cureOf(t, decode(func(s *Stage) { s.Drawn = true }), CacheInMemory)
	require.Equal(t, 1, beforeDraws.Stage)
	require.InEpsilon(t, 2, beforeDraws.Speedup, 0.01)

	require.Contains(t, cureOf(t, decode(func(s *Stage) { s.Shuffled = true }), CacheInMemory).Advice, "Shuffle after the cache")
}

func TestNoCacheIsAdvisedWhereItWouldBeWrongOrIsThere(t *testing.T) {
	slow := function("map", "f", waits(40))
	for name, stages := range map[string][]Stage{
		"random":  {stage("range"), function("random_map", "f", waits(40), func(s *Stage) { s.Drawn = true })},
		"repeats": {stage("range"), stage("repeat"), slow},
		"filling": {stage("range"), slow, stage("cache")},
	} {
		require.Equal(t, []string{ParallelMap}, kinds(run(40, 10, stages...)), name)
	}
}

func TestAShuffleOrCacheGoesBeforeTheStepThatEnlarges(t *testing.T) {
	holding := func(holder Stage) Report {
		return run(10, 10, stage("read_webdataset", gives(mib/8)), function("map", "decode", gives(mib)), function("map", "flip", gives(mib)), holder)
	}
	shuffle := cureOf(t, holding(stage("shuffle", size(256))), ShuffleFirst)
	require.Equal(t, []any{1, int64(224 * mib)}, []any{shuffle.Stage, shuffle.Bytes})
	require.Contains(t, shuffle.Advice, "Move shuffle before map(decode)")
	require.Contains(t, shuffle.Advice, "it holds 32 MiB in the place of 256 MiB")
	require.Equal(t, int64(896*mib), cureOf(t, holding(stage("cache")), CacheFirst).Bytes)

	roomy := holding(stage("cache"))
	roomy.MemoryLimit *= 8
	require.Empty(t, kinds(roomy))
	require.Empty(t, kinds(holding(stage("shuffle", size(8)))))
	require.Empty(t, kinds(holding(stage("cache", func(s *Stage) { s.OnDisk = true }))))
}

func TestTheTextIsATableThenFindingsThenCures(t *testing.T) {
	r := run(40, 10, stage("range"), function("map", "a\nb", waits(40), func(s *Stage) { s.Drawn = true }), stage("with_options"))
	r.PeakBytes, r.Skipped = 3*mib, 1200
	require.Equal(t, `stage     elements  output      busy      CPU  workers  load
range        1,024   8 KiB   0.000 s  0.000 s        1    0%
map(a b)     1,024   8 KiB  40.000 s  0.000 s        1  100%  waits

Peak memory was 3 MiB, of a limit of 1 GiB. Skipped elements: 1,200.
The consumer waited for input 75% of 40 s.
The bottleneck is map(a b), which takes 39.1 ms an element, mostly in waiting.

1. Run map(a b) in parallel: pass num_parallel_calls=4, or let hr.AUTOTUNE choose.
   Predicted: 4.0 times as fast.`, r.Advised().Explain())
}

// Stages are read one after another while they run, so a report's figures need not agree.
func TestAnyReportIsAdvisedWithSaneFigures(t *testing.T) {
	sources := []string{"range", "from_generator", "from_sequence", "read_csv"}
	operators := []string{"map", "random_map", "filter", "interleave", "flat_map", "batch", "shuffle", "cache", "repeat", "zip", "prefetch"}
	propertytest.Check(t, func(t *rapid.T) {
		seconds := func() float64 { return rapid.SampledFrom([]float64{0, 1e-7, 0.01, 1, 3, 1e6}).Draw(t, "seconds") }
		whole := func() int64 { return rapid.SampledFrom([]int64{0, 1, 7, 4096, 1 << 40}).Draw(t, "number") }
		chance := func() bool { return rapid.Bool().Draw(t, "flag") }
		r := Report{
			ElapsedSeconds: seconds(), StartUpSeconds: seconds(), InputWaitFraction: rapid.Float64Range(0, 1).Draw(t, "wait"),
			MemoryLimit: whole() + 1, Threads: rapid.IntRange(1, 9).Draw(t, "threads"), Cores: rapid.IntRange(1, 9).Draw(t, "cores"),
			Unoptimized: chance(), Finished: chance(),
		}
		for i := range rapid.IntRange(1, 6).Draw(t, "stages") {
			s := Stage{
				Name: fmt.Sprint(i), Elements: whole(), Bytes: whole(), BusySeconds: seconds(), CPUSeconds: seconds(), QueuedSeconds: seconds(),
				Parallelism: rapid.IntRange(1, 300).Draw(t, "width"), Buffer: int(whole()), GILHeld: min(seconds(), 1),
				Stragglers: tune.Stragglers{Count: seconds(), Seconds: seconds(), Among: whole()},
				Step: Step{
					Op: rapid.SampledFrom(sources).Draw(t, "source"), Length: whole() - 1,
					Batched: chance(), Drawn: chance(),
				},
			}
			if i > 0 {
				s.Op, s.Inputs = rapid.SampledFrom(operators).Draw(t, "op"), []int{rapid.IntRange(0, i-1).Draw(t, "input")}
			}
			s.Set = kindsOfStep[s.Op]
			s.Size, s.Calls, s.Processes = whole(), rapid.IntRange(-1, 3).Draw(t, "calls"), chance()
			s.Function = rapid.SampledFrom([]traits.Function{s.Function, traits.NoFunction, traits.Values}).Draw(t, "function")
			r.Stages = append(r.Stages, s)
		}
		advised := r.Advised()
		_, err := json.Marshal(advised)
		require.NoError(t, err)
		require.NotRegexp(t, `NaN|Inf|%!| -\d`, advised.Explain())
		for _, cure := range advised.Cures {
			require.True(t, cure.Speedup >= 1 && !math.IsInf(cure.Speedup, 0), cure)
			require.GreaterOrEqual(t, cure.Bytes, int64(0))
		}
	})
}

func TestWorkInActorsAsksForMoreWorkersAndNotForThisMachinesCores(t *testing.T) {
	actors := func(s *Stage) { s.Parallelism = 20 }
	r := run(1, 0.1, stage("range"), function("map", "decode", computes(19), holdsGIL, actors), stage("on_ray", actors)).Advised()
	require.Equal(t, "map(decode)", *r.Bottleneck)
	require.Empty(t, r.Cures)
	require.Contains(t, r.Explain(), "raise workers")
	require.NotContains(t, r.Explain(), "cores")
	require.NotContains(t, r.Explain(), "GIL")

	r = run(1, 0.1, stage("range"), function("map", "decode", computes(10), actors), stage("on_ray"), function("map", "here", waits(1))).Advised()
	require.Equal(t, "map(here)", *r.Bottleneck)
	require.Equal(t, 3, r.Cures[0].Stage)

	r = run(1, 0.1, stage("range"), stage("on_ray", waits(1))).Advised()
	require.Contains(t, r.Explain(), "keep_actors=True")
}
