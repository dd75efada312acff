// Package explain finds a run's bottleneck, and the cures with their predicted gains. Everything
// here is a pure function of a Report's measurements.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"headrace/arrowio/storage/localcopy"
	"headrace/core/traits"
	"headrace/core/tune"
)

// A Report is a snapshot of a run's statistics, and what follows from them.
type Report struct {
	InputWaitFraction float64 `json:"input_wait_fraction"`
	ElapsedSeconds    float64 `json:"elapsed_seconds"`
	StartUpSeconds    float64 `json:"start_up_seconds"` // The wait for the first element.
	PeakBytes         int64   `json:"peak_bytes"`
	MemoryLimit       int64   `json:"memory_limit"`
	Threads           int     `json:"threads"`
	Skipped           int64   `json:"skipped"`
	LeftOver          int64   `json:"left_over"` // Elements after the last step that the ranks agreed on.
	Stages            []Stage `json:"stages"`    // Each after its inputs.

	LocalCopy *localcopy.Stats `json:"local_copy,omitzero"`

	Cores       int  `json:"-"` // This process's share of the machine's.
	Unoptimized bool `json:"-"` // No stage runs ahead unless the plan says so.
	Finished    bool `json:"-"`

	// Advised fills these in.
	Bottleneck *string  `json:"bottleneck"` // nil when the consumer is the slowest.
	Findings   []string `json:"findings"`
	Cures      []Cure   `json:"cures"`
}

// A Stage is one step's part of a Report. Its times are summed over its workers.
type Stage struct {
	Name        string  `json:"name"`
	Elements    int64   `json:"elements"`
	Bytes       int64   `json:"bytes"`
	BusySeconds float64 `json:"busy_seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	Parallelism int     `json:"parallelism"`
	Buffer      int     `json:"buffer"` // How many jobs it may be ahead.

	// Advised fills these in.
	Load         float64 `json:"load"`     // The share of the run that it needed.
	Activity     *string `json:"activity"` // Its Kind, or nil if it did too little to tell.
	IsBottleneck bool    `json:"is_bottleneck"`

	Step          `json:"-"`
	Kind          tune.Kind       `json:"-"`
	QueuedSeconds float64         `json:"-"` // The part of BusySeconds that had no core.
	GILHeld       float64         `json:"-"` // How often the GIL was taken while the function ran.
	Stragglers    tune.Stragglers `json:"-"`

	inActors bool // It runs in on_ray's actors, and so needs none of this process's cores, threads or GIL.
}

// A Step is what the plan says of a stage.
type Step struct {
	traits.Set

	Op     string // Only for the wording of advice.
	Inputs []int  // Among the report's stages.
	Length int64  // Negative if it is unknown or Endless.

	TagBytes int64 // What the engine keeps beside each element.

	Files, FilesAtOnce int // Of a source: how many it has, and takes records from in turn.
	FileBytes          int64

	Endless  bool
	Batched  bool // Its elements are batches.
	Indexed  bool // It reads rows by number, and so holds none.
	Shuffled bool // It or a step before it makes the order random.
	Drawn    bool // It or a step before it draws something other than an order.
}

// A Cure is a change to the pipeline, and what it is predicted to gain.
type Cure struct {
	Kind   string `json:"kind"`
	Stage  int    `json:"stage"` // Its place among the report's stages.
	Advice string `json:"advice"`

	Speedup      float64 `json:"speedup"`       // How many times as fast the whole loop would run.
	WithPrevious bool    `json:"with_previous"` // Speedup is of this cure on top of the one before it.
	Value        int     `json:"value,omitzero"`
	Bytes        int64   `json:"bytes,omitzero"` // That a cache would hold, or a move would save.
}

// The kinds of cure.
const (
	ParallelMap        = "parallel"      // Value is num_parallel_calls.
	Processes          = "processes"     // Likewise.
	ParallelInterleave = "interleave"    // Likewise.
	MoreThreads        = "threads"       // Value is threads.
	BatchFirst         = "batch_first"   // Value is the batch's size.
	Prefetch           = "prefetch"      // Value is buffer_size.
	Optimize           = "optimize"      // Leave out optimize=False.
	CacheInMemory      = "cache"         // Speedup is of the later epochs.
	CacheOnDisk        = "cache_on_disk" // Likewise.
	ShuffleFirst       = "shuffle_first" // Stage is the step to move it before.
	CacheFirst         = "cache_first"   // Likewise.
)

// A wait or a load under this share of the run is taken for none.
const negligible = 0.02

// Advised returns the report with its loads, bottleneck, findings and cures.
func (r Report) Advised() Report {
	r.Stages, r.Cures = slices.Clone(r.Stages), []Cure{}
	for i := range r.Stages {
		r.Stages[i].inActors = r.has(r.after(i), traits.Remote)
	}
	now, busiest := newForecast(&r), 0.0
	for i := range r.Stages {
		s := &r.Stages[i]
		seconds := max(s.BusySeconds/float64(now.costs[i].width), now.costs[i].seconds())
		s.Load, busiest = min(ratio(seconds, r.ElapsedSeconds), 1), max(busiest, seconds)
		if activity := s.Kind.String(); s.Load >= negligible {
			s.Activity = &activity
		}
	}
	slowest := now.limit()
	// Stages that are short of cores can each be quicker than the consumer, and still starve it.
	starved := r.InputWaitFraction > 0.5 || max(busiest, slowest.seconds) > r.stepSeconds() || now.serial
	if starved && r.InputWaitFraction > negligible && slowest.seconds > 0 {
		r.Bottleneck, r.Stages[slowest.stage].IsBottleneck = &r.Stages[slowest.stage].Name, true
		r.Cures = append(r.Cures, now.speedCures(slowest.stage)...)
	} else {
		r.Cures = append(r.Cures, now.prefetchCure()...)
	}
	r.Cures = append(r.Cures, now.memoryCures()...)
	r.Findings = append(now.findings(slowest), r.mixingFindings()...)
	return r
}

// stepSeconds returns the time that the consumer spent on its own work.
func (r *Report) stepSeconds() float64 { return r.ElapsedSeconds * (1 - r.InputWaitFraction) }

// next returns the stage that reads a stage, if exactly one does.
func (r *Report) next(stage int) (_ int, ok bool) {
	readers := r.where(func(i int) bool { return slices.Contains(r.Stages[i].Inputs, stage) })
	if len(readers) != 1 {
		return 0, false
	}
	return readers[0], true
}

// upTo returns a stage and all that feed it.
func (r *Report) upTo(stage int) []int {
	feeds := map[int]bool{stage: true}
	for i := stage; i >= 0; i-- {
		for _, input := range r.Stages[i].Inputs {
			feeds[input] = feeds[input] || feeds[i]
		}
	}
	return r.where(func(i int) bool { return feeds[i] })
}

// after returns the stages that a stage feeds, directly or not.
func (r *Report) after(stage int) []int {
	fed := map[int]bool{stage: true}
	return r.where(func(i int) bool {
		fed[i] = fed[i] || slices.ContainsFunc(r.Stages[i].Inputs, func(input int) bool { return fed[input] })
		return fed[i] && i != stage
	})
}

func (r *Report) where(test func(stage int) bool) (stages []int) {
	for i := range r.Stages {
		if test(i) {
			stages = append(stages, i)
		}
	}
	return stages
}

// has reports whether one of some stages has one of some flows.
func (r *Report) has(stages []int, flows ...traits.Flow) bool {
	return slices.ContainsFunc(stages, func(i int) bool { return slices.Contains(flows, r.Stages[i].Flow) })
}

// label returns a stage's name on one line, with a number if an earlier stage has the same.
func (r *Report) label(stage int) string {
	name := r.Stages[stage].Name
	label := strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return ' '
	}, name)
	if earlier := r.where(func(i int) bool { return i < stage && r.Stages[i].Name == name }); len(earlier) > 0 {
		return fmt.Sprintf("%s #%d", label, len(earlier)+1)
	}
	return label
}

func (s *Step) callsHost() bool { return s.Function != traits.NoFunction }

// stacks reports whether the step is a batch that does not pad.
func (s *Step) stacks() bool { return s.Flow == traits.Batch && s.IgnoresValues }

// maps reports whether the step gives one element for each that it takes, without regard to the others.
func (s *Step) maps() bool { return s.Split == traits.SplitAnywhere }

func (s *Stage) bytesEach() float64 { return ratio(float64(s.Bytes), float64(s.Elements)) }

// heldEach returns what an element takes in a window or a cache.
func (s *Stage) heldEach() float64 { return s.bytesEach() + float64(s.TagBytes) }

// ratio gives 0 for a part of nothing.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}
