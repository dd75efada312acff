package tune

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = 0.001

var (
	fetch     = model{class: Threads, cost: steady(50*ms, 0)}
	compute   = model{class: Threads, cost: steady(0, 10*ms)}
	interpret = model{class: Threads, cost: steady(0, 10*ms), gil: true}
	server    = model{class: Threads, cost: steady(20*ms, 0), connections: 24}
	straggle  = model{class: Threads, cost: func(element int, _ float64) cost {
		if element%47 == 46 {
			return cost{wait: 200 * ms}
		}
		return cost{wait: 4 * ms}
	}}
)

func as(class Class, m model) model {
	m.class = class
	return m
}

func shifting(before, after model, at float64) model {
	first, second := before.cost, after.cost
	before.cost = func(element int, now float64) cost {
		if now < at {
			return first(element, now)
		}
		return second(element, now)
	}
	return before
}

func whole(cores int) Budget { return Budget{cores, true} }

func (s *simulation) diary() string {
	var lines []string
	for _, d := range s.decisions {
		lines = append(lines, d.String())
	}
	return strings.Join(lines, "\n")
}

// searchGrid returns the best rate that any fixed widths give, from a time on.
func searchGrid(cores int, step, from float64, models []model, grid [][]int) (best float64) {
	i := slices.IndexFunc(models, func(m model) bool { return m.fixed == 0 })
	if i < 0 {
		s := simulate(whole(cores), cores, step, 0, models...)
		s.now = from
		s.rate(0.6)
		return s.rate(3)
	}
	for _, width := range grid[i] {
		fixed := slices.Clone(models)
		fixed[i].fixed = width
		best = max(best, searchGrid(cores, step, from, fixed, grid))
	}
	return best
}

func TestWithinTwoSecondsItMatchesAGridSearchWithoutWaste(t *testing.T) {
	few, many := []int{1, 2, 4, 8, 16}, []int{8, 32, 128, 512}
	for name, c := range map[string]struct {
		models      []model
		grid        [][]int
		step, shift float64
		most        []int // Workers, once it has settled.
	}{
		"latency":                   {[]model{fetch}, [][]int{many}, 0.3 * ms, 0, []int{320}},
		"a server's limit":          {[]model{server}, [][]int{many}, 0, 0, []int{64}},
		"computing":                 {[]model{compute}, [][]int{few}, 0, 0, []int{12}},
		"the GIL":                   {[]model{interpret}, [][]int{few}, 0, 0, []int{2}},
		"processes":                 {[]model{as(Processes, compute)}, [][]int{few}, 0, 0, []int{8}},
		"processes that wait":       {[]model{as(Processes, server)}, [][]int{many}, 0, 0, []int{64}},
		"a native stage that waits": {[]model{as(Native, fetch)}, [][]int{many}, ms, 0, []int{100}},
		"waiting, then computing":   {[]model{fetch, compute}, [][]int{many[:3], few[2:]}, 0, 0, []int{80, gapFilling * 8}},
		"computing, then waiting":   {[]model{compute, fetch}, [][]int{few[2:], many[:3]}, 0, 0, []int{gapFilling * 8, 80}},
		"stragglers":                {[]model{straggle}, [][]int{many}, 0.3 * ms, 0, []int{64}},
		"a shift to waiting":        {[]model{shifting(compute, fetch, 5)}, [][]int{many}, 0.3 * ms, 5, []int{320}},
		"a shift to computing":      {[]model{shifting(fetch, compute, 5)}, [][]int{few}, 0.3 * ms, 5, []int{20}},
	} {
		t.Run(name, func(t *testing.T) {
			best := searchGrid(8, c.step, c.shift, c.models, c.grid)
			for seed := range uint64(3) {
				s := simulate(whole(8), 8, c.step, seed, c.models...)
				s.rate(c.shift + 2)
				require.GreaterOrEqual(t, s.rate(1), 0.95*best, s.diary())
				require.GreaterOrEqual(t, s.rate(6), 0.97*best, s.diary())
				for i, most := range c.most {
					require.LessOrEqual(t, s.width(i), most, s.diary())
				}
			}
		})
	}
}

func TestAChangeThatDoesNotHelpIsUndoneAndTriedEverMoreRarely(t *testing.T) {
	s := simulate(whole(2), 2, 0, 1, model{class: Threads, cost: steady(10*ms, 0), connections: 4})
	s.rate(20)
	assert.Equal(t, 4, s.width(0), s.diary())
	assert.NotContains(t, s.diary(), "kept")
	s.decisions = nil
	assert.Greater(t, s.rate(60), 0.98*4/(10*ms+tick/2))
	assert.LessOrEqual(t, strings.Count(s.diary(), "on trial"), 7, s.diary())
}

func TestWhenTheConsumerIsSlowestWorkersGoAndNoneAreTried(t *testing.T) {
	s := simulate(whole(16), 16, 100*ms, 1, fetch, as(Native, compute))
	s.rate(1)
	s.decisions = nil
	s.rate(20)
	assert.LessOrEqual(t, s.width(0), 3, s.diary())
	assert.LessOrEqual(t, s.width(1), 2, s.diary())
	assert.NotContains(t, s.diary(), "trial")
	assert.InDelta(t, 10, s.rate(10), 0.1)

	s.step = func(float64) float64 { return ms }
	s.rate(2)
	assert.InDelta(t, 1000, s.rate(1), 50, "they come back when it speeds up\n%s", s.diary())
}

func TestAPauseOfTheConsumersTakesNothingAway(t *testing.T) {
	s := simulate(whole(2), 2, ms, 1, fetch)
	s.rate(5)
	s.busyUntil += 60
	s.rate(60)
	assert.InDelta(t, 1000, s.rate(1), 10, s.diary())
}

func TestStagesThatComputeShareABudgetSmallerThanTheMachine(t *testing.T) {
	light := model{class: Threads, cost: steady(0, 5*ms)}
	for name, models := range map[string][]model{
		"one":                 {compute},
		"three":               {compute, light, compute},
		"with processes":      {as(Processes, compute), compute},
		"one that also waits": {{class: Threads, cost: steady(40*ms, 10*ms)}},
	} {
		for _, threads := range []int{3, 8} {
			s := simulate(Budget{Threads: threads}, 64, 0, 1, models...)
			s.rate(4)
			before := s.cpu
			s.rate(5)
			assert.InDelta(t, 0.95, (s.cpu-before)/5/float64(threads), 0.2, "%s on %d\n%s", name, threads, s.diary())
		}
	}
}

func TestABufferDeepensToCoverBurstsAndShrinksOnceTheyEnd(t *testing.T) {
	bursty := model{class: Buffer, cost: func(element int, now float64) cost {
		if element%200 == 0 && now < 30 {
			return cost{wait: 300 * ms}
		}
		return cost{wait: 0.4 * ms}
	}}
	s := simulate(whole(2), 2, 4*ms, 1, bursty)
	s.rate(10)
	assert.Greater(t, s.rate(20), 0.98*250, s.diary())
	assert.Equal(t, 8, s.stages[0].knob.DepthScale, s.diary())
	s.rate(30)
	assert.Equal(t, 1, s.stages[0].knob.DepthScale, s.diary())
}

func TestABufferBehindAStageThatIsAlwaysTooSlowStaysShort(t *testing.T) {
	s := simulate(whole(2), 2, ms, 1, model{class: Buffer, cost: steady(20*ms, 0)})
	s.rate(10)
	assert.Empty(t, s.decisions)
}

func TestADeeperBufferThatGainsNothingIsUndone(t *testing.T) {
	c, k := Controller{Budget: whole(2)}, NewKnob(Buffer, 1, whole(2))
	step := func(stalled float64) {
		r := Reading{Span: 0.1, ConsumerWait: 0.05, Open: 0.1, Jobs: 10, Elements: 10, Stalled: stalled}
		c.Step(r, []*Knob{&k}, []Reading{r})
	}
	step(0.05)
	step(0.05)
	require.Equal(t, 4, k.DepthScale)
	for range 11 {
		step(0)
	}
	step(0.05)
	assert.Equal(t, 1, k.DepthScale, "and it is not tried again at once")
}

func TestTheNextEpochStartsWhereTheLastEnded(t *testing.T) {
	var history History
	var rates []float64
	for range 8 {
		s := simulate(whole(2), 2, 0.5*ms, 1, fetch)
		s.stages[0].knob = history.recall("map", whole(2), s.stages[0].knob)
		rates = append(rates, s.rate(0.3))
		history.Keep("map", whole(2), s.stages[0].knob)
	}
	assert.Less(t, rates[0], 400.0)
	assert.Greater(t, rates[7], 0.8*2000, "epochs too short to settle in still add up")
	fresh := NewKnob(Threads, 1024, whole(8))
	assert.Equal(t, fresh, history.recall("map", whole(8), fresh), "another budget starts afresh")
}

func TestNothingIsJudgedWhileAProcessStartsOrAfterTheInputHasEnded(t *testing.T) {
	for name, r := range map[string]Reading{"warming": {Open: 0.1, Warming: true}, "ended": {}} {
		c, k := Controller{Budget: whole(2)}, NewKnob(Processes, 8, whole(2))
		r.Span, r.ConsumerWait, r.Running, r.Wall, r.Jobs, r.Elements, r.JobTime = 0.1, 0.1, 0.2, 0.2, 10, 10, 0.2
		for range 50 {
			require.Empty(t, c.Step(r, []*Knob{&k}, []Reading{r}), name)
		}
		r.Open, r.Warming = 0.1, false
		require.NotEmpty(t, c.Step(r, []*Knob{&k}, []Reading{r}), name)
	}
}
