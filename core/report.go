package core

import "headrace/core/tune"

// Report returns the statistics so far.
func (it *Iterator) Report() tune.Report {
	var stages []*tune.Stage
	for _, n := range it.root.Steps() {
		stages = append(stages, it.stages[n])
	}
	it.mu.Lock()
	defer it.mu.Unlock()
	return tune.NewReport(stages, &it.clock, it.Memory.Peak(), it.Notices.skipped.Load())
}
