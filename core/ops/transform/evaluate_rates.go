package transform

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/rewrite"
)

// An expr.RateLearner takes the rate of its first file. This file keeps a pipeline to one rate where the first file
// differs: from rank to rank, and after a restore.

// mostUnreadable is how many bad files a rank passes over in search of the first file of all ranks.
const mostUnreadable = 64

// learnAsAllRanks shows the expressions the first good element of the whole dataset, before a rank's own.
func (e *evaluator) learnAsAllRanks() {
	if !e.tree.LearnsRates() || e.tree.LearnedRates() != nil {
		return
	}
	whole := rewrite.Unsplit(e.scope.Node.Inputs[0])
	if whole == nil {
		return
	}
	defer whole.Release()
	dryRun := e.scope.NewDryRun(nil, 0)
	defer dryRun.Close()
	stream, err := dryRun.OpenInner(whole, nil)
	if err != nil {
		return // The run itself meets whatever is wrong.
	}
	input := core.NewCursor(stream, nil)
	defer input.Close()
	for tried := 0; tried < mostUnreadable && e.tree.LearnedRates() == nil; tried++ {
		first, err := input.Take(1)
		if err != nil {
			return
		}
		_ = e.learn(first)
		first.Release()
	}
}

// keepRates puts the rates in the run's states once they are learnt, and refuses others than a restored state has.
func (e *evaluator) keepRates() (kept bool, _ error) {
	rates := e.tree.LearnedRates()
	if rates == nil {
		return false, nil
	}
	if saved := e.scope.ResultType().Fix(rates, func(*column.Type) bool { return true }); saved != rates {
		return false, core.Errorf(core.PlanError, "%s: the files before the restored state gave %s, and those after it give %s. "+
			"Pass sample_rate= to resample them all to one rate", e.scope.Node.Name, saved, rates)
	}
	return true, nil
}
