package shuffle

import (
	"context"
	"sort"
	"sync"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
)

// Saved states depend on how this file cuts and orders runs.

// A runList is a sequence of runs, and so an order of their records. A run is worked out from its number, so the
// list takes next to no memory. It is safe for concurrent use.
type runList struct {
	count, records int64
	runs           func(numbers []int64) []core.RecordRun // It may change numbers.

	mu     sync.Mutex
	starts []int64 // The records before each page of runs, as far as find has looked.
}

const pageRuns = 256

// cutRuns cuts records that are stored in groups into runs of about a length. Small groups are joined and
// large ones divided evenly, so that no run has only a part of two groups.
func cutRuns(groups []int64, length int64) *runList {
	type stretch struct{ first, records, firstRun, runs int64 }
	var stretches []stretch
	list := &runList{}
	for len(groups) > 0 {
		records := int64(0)
		for len(groups) > 0 && (records == 0 || groups[0] <= length-records) {
			records, groups = records+groups[0], groups[1:]
		}
		if records > 0 {
			runs := max(records/length+records%length/(length-length/2), 1)
			stretches = append(stretches, stretch{list.records, records, list.count, runs})
			list.records, list.count = list.records+records, list.count+runs
		}
	}
	list.runs = func(numbers []int64) []core.RecordRun {
		runs := make([]core.RecordRun, len(numbers))
		for i, number := range numbers {
			in := stretches[sort.Search(len(stretches), func(k int) bool { return stretches[k].firstRun > number })-1]
			share := core.RankShare{Rank: number - in.firstRun, World: in.runs}
			runs[i] = core.RecordRun{First: in.first + share.First(in.records), Len: share.Of(in.records)}
		}
		return runs
	}
	return list
}

// permuted returns the same runs in the order that a seed gives.
func (l *runList) permuted(seed uint64) *runList {
	order := random.NewPermutation(l.count, seed)
	return &runList{count: l.count, records: l.records, runs: func(numbers []int64) []core.RecordRun {
		order.Apply(numbers)
		return l.runs(numbers)
	}}
}

// slice returns the runs that hold n of the list's records, from first on.
func (l *runList) slice(ctx context.Context, first, n int64) (*runList, error) {
	switch n {
	case 0:
		return &runList{}, nil
	case l.records:
		return l, nil
	}
	low, passed, err := l.find(ctx, first)
	if err != nil {
		return nil, err
	}
	high, kept := l.count-1, int64(-1)
	if first+n < l.records {
		if high, kept, err = l.find(ctx, first+n-1); err != nil {
			return nil, err
		}
	}
	return &runList{count: high - low + 1, records: n, runs: func(numbers []int64) []core.RecordRun {
		inList := make([]int64, len(numbers))
		for i, number := range numbers {
			inList[i] = low + number
		}
		runs := l.runs(inList)
		for i, number := range numbers {
			if low+number == high && kept >= 0 {
				runs[i].Len = kept + 1
			}
			if number == 0 {
				runs[i].First, runs[i].Len = runs[i].First+passed, runs[i].Len-passed
			}
		}
		return runs
	}}, nil
}

// share returns a rank's stretch of the list.
func (l *runList) share(ctx context.Context, share core.RankShare) (*runList, error) {
	return l.slice(ctx, share.First(l.records), share.Of(l.records))
}

// page returns the next few runs from one on.
func (l *runList) page(number int64) []core.RecordRun {
	return l.runs(ops.Consecutive(number, int(min(pageRuns, l.count-number))))
}

// find returns the number of the run that holds a place in the list, and the records of that run before it.
// It adds up the runs that come earlier, once.
func (l *runList) find(ctx context.Context, place int64) (number, before int64, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.starts == nil {
		l.starts = []int64{0}
	}
	for last := len(l.starts) - 1; l.starts[last] <= place; last++ {
		if ctx.Err() != nil {
			return 0, 0, context.Cause(ctx)
		}
		end := l.starts[last]
		for _, run := range l.page(int64(last) * pageRuns) {
			end += run.Len
		}
		l.starts = append(l.starts, end)
	}
	page := sort.Search(len(l.starts), func(i int) bool { return l.starts[i] > place }) - 1
	number, before = int64(page)*pageRuns, place-l.starts[page]
	for _, run := range l.page(number) {
		if before < run.Len {
			break
		}
		number, before = number+1, before-run.Len
	}
	return number, before, nil
}

// from returns a function that gives each run in turn from one on, and then empty ones.
func (l *runList) from(number int64) func() core.RecordRun {
	var page []core.RecordRun
	return func() (run core.RecordRun) {
		if len(page) == 0 {
			if number == l.count {
				return run
			}
			page = l.page(number)
			number += int64(len(page))
		}
		run, page = page[0], page[1:]
		return run
	}
}

// locate replaces consecutive places in the list with their records.
func (l *runList) locate(places []int64) {
	number, before, _ := l.find(context.Background(), places[0]) // Fetches go in order, so it never looks far.
	for next := l.from(number); len(places) > 0; before = 0 {
		run := next()
		for record := run.First + before; record < run.First+run.Len && len(places) > 0; record++ {
			places[0], places = record, places[1:]
		}
	}
}
