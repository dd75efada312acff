package optest

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/plan"
)

// A Function stands in for one of the user's, on elements that are numbers. It returns an int64, a bool,
// an []int64, a Dataset, or an error that fails the element. Several goroutines may call it at once.
type Function func(element int64) any

// A Dataset is the steps of one that a Function returns, written as in a Case.
type Dataset string

// FailsOn returns a Function that fails on the given elements, and gives any other back.
func FailsOn(bad ...int64) Function {
	return func(element int64) any {
		if slices.Contains(bad, element) {
			return errors.New("a bad element")
		}
		return element
	}
}

// serve is the host of a run. stop closes the run, and waits for the calls in progress.
func serve(it *core.Iterator, functions []Function) (stop func()) {
	var threads core.Group
	threads.Go(it.Run, func() {
		for event, err := it.Host.NextEvent(core.Forever); err == nil; event, err = it.Host.NextEvent(core.Forever) {
			if w := event.Worker; w != nil {
				threads.Go(it.Run, func() { serveWorker(w, functions[w.Slot]) })
			}
		}
	})
	return func() {
		it.Close()
		threads.Wait()
	}
}

func serveWorker(w *core.Worker, f Function) {
	for task, err := w.NextTask(core.Forever); err == nil; task, err = w.NextTask(core.Forever) {
		if task.Args.Type != column.Scalar(column.Int64) || task.Batched {
			panic("an optest.Function takes only elements that are int64")
		}
		for _, element := range mem.View[int64](task.Args.Data)[:task.Elements] {
			_ = w.Post(replyOf(w.Memory, f(element))) // NextTask tells of the end too.
		}
		task.Args.Release()
	}
}

func replyOf(a *mem.Account, result any) core.Reply {
	switch result := result.(type) {
	case int64:
		return core.Reply{Rows: column.FromValues(a, column.Int64, []int64{result})}
	case bool:
		return core.Reply{Rows: column.FromValues(a, column.Bool, []bool{result})}
	case []int64:
		return core.Reply{Rows: column.AsOneList(a, column.FromValues(a, column.Int64, result))}
	case Dataset:
		node, err := plan.Parse(planOf(string(result)), nil)
		if err != nil {
			return core.Reply{Failure: core.AsError(err, core.PlanError), Fatal: true}
		}
		return core.Reply{Dataset: node}
	case error:
		return core.Reply{Failure: core.Errorf(core.FunctionError, "%s", result)}
	}
	panic(fmt.Sprintf("an optest.Function cannot return a %T", result))
}
