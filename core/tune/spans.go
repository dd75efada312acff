package tune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A span is a time in which one of a stage's workers was busy. The spans of a lane do not overlap.
type span struct {
	start, end time.Duration
	lane       int
}

// Passing a chunk on takes less than this. Beside a running job it would only cost the stage a lane.
const handOver = 100 * time.Microsecond

// An edge is where a worker starts or stops being busy.
type edge struct {
	at       time.Duration
	opens    bool
	interval int
}

// spansOf cuts a track's waits out of its work, from a time on.
//
// An interval does not say which goroutine it is from, so a wait ends the span that began last: a
// call reaches its wait within microseconds. If that guess is wrong, two lanes swap a span, and the
// number of busy workers is still right at every moment.
func spansOf(intervals []interval, from time.Duration) []span {
	var edges []edge
	for i, v := range intervals {
		if start := max(v.start, from); v.end > start {
			edges = append(edges, edge{start, !v.waited, i}, edge{v.end, v.waited, i})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })

	var spans []span
	var open []edge
	paused := map[int]int{} // The work that each wait has interrupted.
	owed := 0               // Waits within calls that have not ended, and so are not in the trace.
	for _, e := range edges {
		switch {
		case e.opens && owed > 0:
			owed--
		case e.opens:
			if work, ok := paused[e.interval]; ok {
				delete(paused, e.interval)
				e.interval = work
			}
			open = append(open, e)
		case len(open) == 0:
			owed++
		default:
			i := slices.IndexFunc(open, func(o edge) bool { return o.interval == e.interval })
			if i < 0 {
				i = len(open) - 1
			}
			if intervals[e.interval].waited {
				paused[e.interval] = open[i].interval
			}
			if length := e.at - open[i].at; length >= handOver || length > 0 && len(open) == 1 {
				spans = append(spans, span{start: open[i].at, end: e.at})
			}
			open = slices.Delete(open, i, i+1)
		}
	}
	return inLanes(spans)
}

// inLanes sorts spans, and puts each in the first lane that is free.
func inLanes(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var ends []time.Duration
	for i := range spans {
		s := &spans[i]
		if s.lane = slices.IndexFunc(ends, func(end time.Duration) bool { return end <= s.start }); s.lane < 0 {
			s.lane, ends = len(ends), append(ends, 0)
		}
		ends[s.lane] = s.end
	}
	return spans
}

// A traceEvent is an entry of the Trace Event Format. Its times are in microseconds.
type traceEvent struct {
	Phase    string         `json:"ph"`
	Name     string         `json:"name"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Start    float64        `json:"ts"`
	Duration float64        `json:"dur,omitzero"`
	Args     map[string]any `json:"args,omitempty"`
}

// JSON returns the trace so far in the Trace Event Format, with a process for each track and a
// thread for each of its lanes.
func (t *Tracer) JSON() ([]byte, error) {
	t.mu.Lock()
	all, from := slices.Clone(t.intervals), t.complete
	t.mu.Unlock()
	tracks := make([][]interval, len(t.names))
	for _, v := range all {
		tracks[v.track] = append(tracks[v.track], v)
	}

	var events []traceEvent
	firstThread := len(tracks) + 1 // Viewers take a thread with its process's number for the main one.
	for i, name := range t.names {
		process, lanes := i+1, 0
		events = append(events,
			traceEvent{Phase: "M", Name: "process_name", Process: process, Args: map[string]any{"name": name}},
			traceEvent{Phase: "M", Name: "process_sort_index", Process: process, Args: map[string]any{"sort_index": i}})
		for _, s := range spansOf(tracks[i], from) {
			thread := firstThread + s.lane
			if s.lane == lanes {
				lanes++
				label := map[string]any{"name": fmt.Sprintf("lane %d", lanes)}
				events = append(events, traceEvent{Phase: "M", Name: "thread_name", Process: process, Thread: thread, Args: label})
			}
			events = append(events, traceEvent{"X", name, process, thread, microseconds(s.start), microseconds(s.end - s.start), nil})
		}
		firstThread += lanes
	}
	return json.Marshal(map[string]any{
		"traceEvents": events,
		"otherData":   map[string]any{"dropped_seconds": from.Seconds()},
	})
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
