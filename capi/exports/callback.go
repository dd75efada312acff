package exports

// #include "program.h"
import "C"

import (
	"cmp"
	"encoding/json"
	"io"
	"time"
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/traits"
)

// bindCallbacks returns a plan whose slots, which were places in given, stand for the functions in held.
// What it cannot read it leaves as it is, for the plan's parser to word the error.
func bindCallbacks(text []byte, given []C.hr_function, held *resources) ([]byte, error) {
	var document map[string]json.RawMessage
	var steps []map[string]json.RawMessage
	if json.Unmarshal(text, &document) != nil || json.Unmarshal(document["steps"], &steps) != nil {
		return text, nil
	}
	for i, step := range steps {
		var op string
		var named map[string]json.RawMessage
		if json.Unmarshal(step["op"], &op) != nil || json.Unmarshal(step["function"], &named) != nil || named == nil {
			continue
		}
		slot, executor := -1, ""
		_, _ = json.Unmarshal(named["slot"], &slot), json.Unmarshal(step["executor"], &executor)
		switch {
		case slot < 0 || slot >= len(given):
			return nil, core.Errorf(core.PlanError, `step %d, %s: its function needs a "slot" below %d, the count of functions given`, i+1, op, len(given))
		case given[slot].callback == nil:
			return nil, invalid("the callback of function %d is NULL", slot)
		case executor == "process":
			return nil, core.Errorf(core.PlanError, `step %d, %s: a callback runs on threads; leave "executor" out`, i+1, op)
		}
		callback := duplicate(&given[slot])
		held.onRelease(func() { free(callback) })
		named["slot"], _ = json.Marshal(addFunction(held, func(s *server, w *core.Worker) { runCallback(s, w, callback) }))
		step["function"], _ = json.Marshal(named)
	}
	document["steps"], _ = json.Marshal(steps)
	return json.Marshal(document)
}

// A callbackRunner turns one worker's tasks into calls of a callback.
type callbackRunner struct {
	*core.Worker
	server   *server
	callback *C.hr_function
	call     *C.hr_call
	failure  *C.hr_error
	emitted  *emitted

	// Of a generator.
	position int64
	surplus  []column.Column // Rows beyond those that were asked for.
	last     *core.Reply     // What follows them, once that is known.
}

func runCallback(s *server, w *core.Worker, callback *C.hr_function) {
	a := callbackRunner{
		Worker: w, server: s, callback: callback,
		call: allocate[C.hr_call](), failure: allocate[C.hr_error](), emitted: &emitted{worker: w},
	}
	id := calls.add(a.emitted)
	a.call.id = C.uint64_t(id)
	defer func() {
		_, _ = calls.remove(id)
		column.ReleaseAll(a.surplus)
		C.run_release_state(a.call)
		free(a.call)
		free(a.failure)
	}()
	for {
		task, err := w.NextTask(core.Forever)
		if err == nil && task.Args.Type == nil {
			err = a.generate(task)
		} else if err == nil {
			err = a.apply(task)
		}
		if err != nil {
			return
		}
	}
}

// invoke makes one call. Its error is io.EOF, or a *core.Error.
func (a *callbackRunner) invoke() (results, time.Duration, error) {
	began := time.Now()
	a.emitted.begin()
	status := C.run_callback(a.callback, a.call, a.failure)
	given, spent := a.emitted.end(), time.Since(began)
	kind := core.FunctionError
	switch {
	case given.mistake != nil:
		return given, spent, misuse("emitted something that is not valid: %s", given.mistake)
	case status == C.HR_OK:
		return given, spent, nil
	case status == C.HR_END && a.call.arguments._type == nil:
		return given, spent, io.EOF
	case C.HR_PLAN_ERROR <= status && status <= C.HR_MEMORY_LIMIT_ERROR:
		kind = core.Kind(status) - statusOffset
	}
	failure := core.Errorf(kind, "the callback returned the status %d, and no message", status)
	failure.Message, failure.Token = cmp.Or(C.GoString(&a.failure.message[0]), failure.Message), int64(a.failure.token)
	if failure.Token < C.HR_OUTAGE_END {
		failure.Token, failure.Outage = failure.Token-C.HR_OUTAGE, true
	}
	return given, spent, failure
}

func misuse(format string, args ...any) *core.Error {
	return core.Errorf(core.PlanError, "the callback "+format, args...)
}

// fail answers for one element. A fault that is no element's own ends the run.
func (a *callbackRunner) fail(failure *core.Error) error {
	fatal := !failure.OfElement()
	if err := a.Post(core.Reply{Failure: failure, Fatal: fatal}); err != nil || !fatal {
		return err
	}
	return failure
}

// apply consumes a task that has arguments.
func (a *callbackRunner) apply(task core.Task) error {
	rowType, arguments := task.Args.Type, allocate[C.hr_batch]()
	defer free(arguments)
	if err := exportBatch(a.Memory, task.Args, task.Batched, true, arguments); err != nil {
		endRun(a.Worker, core.AsError(err, core.DataError))
		return err
	}
	defer releaseIfSet(arguments.array.release, &arguments.array)
	a.call.arguments, a.call.seeds = *arguments, nil
	if task.Seeds != nil {
		seeds := mem.Copy(a.Memory, task.Seeds)
		defer seeds.Release()
		a.call.seeds = (*C.uint64_t)(unsafe.Pointer(&seeds.Bytes[0]))
	}

	given, spent, err := a.invoke()
	if err == nil {
		return a.answer(task, given, spent)
	}
	if given.release(); task.Elements == 1 || given.mistake != nil {
		return a.fail(core.AsError(err, core.FunctionError))
	}
	// How many elements a task has depends on timing, and which of them fail must not.
	rows, err := cabi.Borrow(rowType, unsafe.Pointer(&arguments.array))
	for i := 0; i < task.Elements && err == nil; i++ {
		single := core.Task{Elements: 1, Args: column.Own(a.Memory, rows.Slice(i, i+1))}
		if task.Seeds != nil {
			single.Seeds = task.Seeds[i*core.SeedWords:][:core.SeedWords]
		}
		err = a.apply(single)
	}
	return err
}

// answer consumes what a call emitted, and replies with it if it is what the step needs.
func (a *callbackRunner) answer(task core.Task, given results, spent time.Duration) (err error) {
	defer given.release()
	switch wantsDataset := a.Returns == traits.Datasets; {
	case wantsDataset && (len(given.datasets) != 1 || given.parts != nil):
		return a.fail(misuse("must emit one dataset, and nothing else"))
	case wantsDataset:
		return a.Post(a.server.reply(given.datasets[0].retain()))
	case given.datasets != nil || given.parts == nil:
		return a.fail(misuse("must emit rows, and nothing else"))
	}

	parts := joined(a.Memory, given.parts)
	if given.parts = parts; task.Batched && a.Returns != traits.Verdicts {
		if len(parts) > 1 {
			return a.fail(misuse("emitted rows of %s and of %s for one batch. Give them one type", parts[0].Type, parts[1].Type))
		} else if err := column.CheckUniform(&parts[0]); err != nil {
			return a.fail(core.AsError(err, core.DataError))
		}
		return a.Post(core.Reply{Rows: column.Stack(a.Memory, &parts[0], 1), Spent: spent})
	}
	if count := countRows(parts); count != task.Elements {
		return a.fail(misuse("emitted %d rows for %d elements. It must emit one for each", count, task.Elements))
	}
	for i := 0; i < len(parts) && err == nil; i, spent = i+1, 0 {
		if parts[i].Len > 0 {
			err = a.Post(core.Reply{Rows: parts[i].Retain(), Spent: spent})
		}
	}
	return err
}

// generate answers a generator's task from the surplus, and calls when there is none.
func (a *callbackRunner) generate(task core.Task) error {
	a.position += task.Skip
	var spent time.Duration
	for owed := task.Elements; owed > 0; {
		if err := a.Stopped(); err != nil {
			return err
		} else if len(a.surplus) == 0 && a.last != nil {
			return cmp.Or(a.Post(*a.last), io.EOF)
		} else if len(a.surplus) == 0 {
			spent += a.refill(owed)
			continue
		}
		rows := a.surplus[0]
		n := min(owed, rows.Len)
		if n < rows.Len {
			a.surplus[0] = rows.Slice(n, rows.Len)
		} else {
			a.surplus = a.surplus[1:]
		}
		if n > 0 {
			_ = a.Post(core.Reply{Rows: rows.Slice(0, n), Spent: spent})
			owed, spent = owed-n, 0
		}
		rows.Release()
	}
	return nil
}

func (a *callbackRunner) refill(wanted int) time.Duration {
	a.call.position, a.call.arguments.elements = C.int64_t(a.position), C.int64_t(wanted)
	given, spent, err := a.invoke()
	if given.datasets != nil || err == nil && given.parts == nil {
		err = misuse("of a generator must emit rows, or return HR_END")
	}
	a.surplus, given.parts = joined(a.Memory, given.parts), nil
	a.position += int64(countRows(a.surplus))
	if given.release(); err == io.EOF {
		a.last = &core.Reply{Ended: true}
	} else if err != nil {
		a.last = &core.Reply{Failure: core.AsError(err, core.FunctionError), Fatal: true}
	}
	return spent
}
