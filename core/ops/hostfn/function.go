package hostfn

import (
	"errors"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// A Function is one of the host's, known to it by a number.
type Function struct {
	Slot int64  `json:"slot"`
	Name string `json:"name"`
}

// Code returns the traits of a function that returns some kind of result. f may be nil.
func (f *Function) Code(returns traits.Function) traits.Code {
	if f == nil {
		return traits.Code{}
	}
	return traits.Code{Function: returns, Costly: returns != traits.Service}
}

// Describe records that n's step calls f.
func (f *Function) Describe(n *core.Node) error {
	if f == nil {
		return errors.New(`"function" is missing`)
	} else if n.Traits.Function == traits.NoFunction {
		return core.Errorf(core.InternalError, "it calls a function, and its traits do not say what that returns")
	}
	n.Name += "(" + f.Name + ")"
	n.CallsHost = true
	return nil
}

// mostProcessesEach bounds the processes that AUTOTUNE starts for each core, for a function that waits.
const mostProcessesEach = 4

// CallWidth returns the most calls that may ever run at once.
func CallWidth(parallelCalls *int) int {
	switch {
	case parallelCalls == nil:
		return 1
	case ops.Tuned(parallelCalls):
		return ops.MostCalls
	}
	return min(*parallelCalls, ops.MostCalls)
}
