package tune

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
)

const milli = time.Millisecond

func worked(start, end time.Duration) interval {
	return interval{start: start * milli, end: end * milli}
}

func waited(start, end time.Duration) interval {
	return interval{start: start * milli, end: end * milli, waited: true}
}

func TestWaitsAreCutOutOfTheWorkAroundThem(t *testing.T) {
	spans := spansOf([]interval{waited(2, 5), waited(6, 9), worked(0, 10)}, 0)
	require.Equal(t, []span{{0, 2 * milli, 0}, {5 * milli, 6 * milli, 0}, {9 * milli, 10 * milli, 0}}, spans)
}

func TestAJobKeepsItsOwnEndAfterAWait(t *testing.T) {
	spans := spansOf([]interval{waited(1, 2), waited(4, 5), worked(0, 10), worked(3, 20)}, 0)
	require.Contains(t, spans, span{2 * milli, 10 * milli, 0})
	require.Contains(t, spans, span{5 * milli, 20 * milli, 1})
}

func TestAWaitInACallThatHasNotEndedIsNoWork(t *testing.T) {
	require.Equal(t, []span{{0, milli, 0}}, spansOf([]interval{worked(0, 1), waited(2, 5), waited(6, 9)}, 0))
}

func TestAHandOverBesideAJobTakesNoLane(t *testing.T) {
	spans := spansOf([]interval{{start: milli, end: milli + handOver/2}, worked(0, 10)}, 0)
	require.Equal(t, []span{{0, 10 * milli, 0}}, spans)
}

func TestAsManySpansAreOpenAsWorkersAreBusy(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		var intervals []interval
		var busy [200]int
		for worker := range rapid.IntRange(1, 5).Draw(t, "workers") {
			at := time.Duration(worker)
			for range rapid.IntRange(1, 4).Draw(t, "jobs") {
				// Each worker has its own fifth of the moments, as no two readings of a clock are the same.
				var edges [4]time.Duration
				for i := range edges {
					at += 5 * time.Duration(rapid.IntRange(1, 2).Draw(t, "gap"))
					edges[i] = at
				}
				intervals = append(intervals, waited(edges[1], edges[2]), worked(edges[0], edges[3]))
				for moment := edges[0]; moment < edges[3]; moment++ {
					if moment < edges[1] || moment >= edges[2] {
						busy[moment]++
					}
				}
			}
		}
		var open [200]int
		laneEnds := map[int]time.Duration{}
		for _, s := range spansOf(intervals, 0) {
			require.GreaterOrEqual(t, s.start, laneEnds[s.lane])
			laneEnds[s.lane] = s.end
			for moment := s.start / milli; moment < s.end/milli; moment++ {
				open[moment]++
			}
		}
		require.Equal(t, busy, open)
	})
}

func TestALongTraceKeepsItsEndAndSaysWhatItDropped(t *testing.T) {
	r := NewTracer()
	r.limit = 4
	track := r.Track("stage")
	for i := range time.Duration(100) {
		track.Waited(r.zero.Add((10*i+1)*milli), 7*milli)
		track.Worked(r.zero.Add(10*i*milli), 9*milli)
	}
	require.Len(t, r.intervals, 4)

	text, err := r.JSON()
	require.NoError(t, err)
	var trace struct {
		TraceEvents []traceEvent
		OtherData   map[string]float64
	}
	require.NoError(t, json.Unmarshal(text, &trace))
	var starts []float64
	for _, event := range trace.TraceEvents {
		if event.Phase == "X" {
			starts = append(starts, event.Start)
			require.Equal(t, 1000.0, event.Duration)
		}
	}
	require.Equal(t, []float64{980e3, 988e3, 990e3, 998e3}, starts)
	require.Equal(t, 0.979, trace.OtherData["dropped_seconds"])
}
