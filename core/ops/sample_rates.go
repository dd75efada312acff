package ops

import (
	"headrace/arrowio/column"
	"headrace/core"
)

// CheckRates ends the run if a step's result has audio at another rate than the type that is wanted. The data is sound, so
// ignore_errors must not skip it, as it would after a failed conversion.
func CheckRates(s *core.Scope, got, want *column.Type) error {
	if got == want || !column.RatesDiffer(got, want) {
		return nil
	}
	return core.Errorf(core.PlanError, "%s: one result is %s, and an earlier one %s. Pass sample_rate= to decode_audio(), "+
		"to resample them all to one rate.", s.Node.Name, got, want)
}
