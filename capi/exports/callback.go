package exports

// #include "program.h"
import "C"

import (
	"cmp"
	"io"
	"time"
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/traits"
)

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
	r := callbackRunner{
		Worker: w, server: s, callback: callback,
		call: allocate[C.hr_call](), failure: allocate[C.hr_error](), emitted: &emitted{worker: w},
	}
	id := calls.add(r.emitted)
	r.call.id = C.uint64_t(id)
	defer func() {
		_, _ = calls.remove(id)
		column.ReleaseAll(r.surplus)
		C.run_release_state(r.call)
		free(r.call)
		free(r.failure)
	}()
	for {
		task, err := w.NextTask(core.Forever)
		if err == nil && task.Args.Type == nil {
			err = r.generate(task)
		} else if err == nil {
			err = r.apply(task)
		}
		if err != nil {
			return
		}
	}
}

// invoke makes one call. Its error is io.EOF, or a *core.Error.
func (r *callbackRunner) invoke() (results, time.Duration, error) {
	began := time.Now()
	r.emitted.begin()
	status := C.run_callback(r.callback, r.call, r.failure)
	given, spent := r.emitted.end(), time.Since(began)
	kind := core.FunctionError
	switch {
	case given.mistake != nil:
		return given, spent, misuse("emitted something that is not valid: %s", given.mistake)
	case status == C.HR_OK:
		return given, spent, nil
	case status == C.HR_END && r.call.arguments._type == nil:
		return given, spent, io.EOF
	case C.HR_PLAN_ERROR <= status && status <= C.HR_MEMORY_LIMIT_ERROR:
		kind = core.Kind(status) - statusOffset
	}
	failure := core.Errorf(kind, "the callback returned the status %d, and no message", status)
	failure.Message, failure.Token = cmp.Or(C.GoString(&r.failure.message[0]), failure.Message), int64(r.failure.token)
	if failure.Token < C.HR_OUTAGE_END {
		failure.Token, failure.Outage = failure.Token-C.HR_OUTAGE, true
	}
	return given, spent, failure
}

func misuse(format string, args ...any) *core.Error {
	return core.Errorf(core.PlanError, "the callback "+format, args...)
}

// fail answers for one element. A fault that is no element's own ends the run.
func (r *callbackRunner) fail(failure *core.Error) error {
	fatal := !failure.OfElement()
	if err := r.Post(core.Reply{Failure: failure, Fatal: fatal}); err != nil || !fatal {
		return err
	}
	return failure
}

// apply consumes a task that has arguments.
func (r *callbackRunner) apply(task core.Task) error {
	rowType, arguments := task.Args.Type, allocate[C.hr_batch]()
	defer free(arguments)
	if err := exportBatch(r.Memory, task.Args, task.Batched, true, arguments); err != nil {
		endRun(r.Worker, core.AsError(err, core.DataError))
		return err
	}
	defer releaseIfSet(arguments.array.release, &arguments.array)
	r.call.arguments, r.call.seeds = *arguments, nil
	if task.Seeds != nil {
		seeds := mem.Copy(r.Memory, task.Seeds)
		defer seeds.Release()
		r.call.seeds = (*C.uint64_t)(unsafe.Pointer(&seeds.Bytes[0]))
	}

	given, spent, err := r.invoke()
	if err == nil {
		return r.answer(task, given, spent)
	}
	if given.release(); task.Elements == 1 || given.mistake != nil {
		return r.fail(core.AsError(err, core.FunctionError))
	}
	// How many elements a task has depends on timing, and which of them fail must not.
	rows, err := cabi.Borrow(rowType, unsafe.Pointer(&arguments.array))
	for i := 0; i < task.Elements && err == nil; i++ {
		single := core.Task{Elements: 1, Args: column.Own(r.Memory, rows.Slice(i, i+1))}
		if task.Seeds != nil {
			single.Seeds = task.Seeds[i*core.SeedWords:][:core.SeedWords]
		}
		err = r.apply(single)
	}
	return err
}

// answer consumes what a call emitted, and replies with it if it is what the step needs.
func (r *callbackRunner) answer(task core.Task, given results, spent time.Duration) (err error) {
	defer given.release()
	switch wantsDataset := r.Returns == traits.Datasets; {
	case wantsDataset && (len(given.datasets) != 1 || given.parts != nil):
		return r.fail(misuse("must emit one dataset, and nothing else"))
	case wantsDataset:
		return r.Post(r.server.reply(given.datasets[0].retain()))
	case given.datasets != nil || given.parts == nil:
		return r.fail(misuse("must emit rows, and nothing else"))
	}

	parts := joined(r.Memory, given.parts)
	if given.parts = parts; task.Batched && r.Returns != traits.Verdicts {
		if len(parts) > 1 {
			return r.fail(misuse("emitted rows of %s and of %s for one batch. Give them one type", parts[0].Type, parts[1].Type))
		} else if err := column.CheckUniform(&parts[0]); err != nil {
			return r.fail(core.AsError(err, core.DataError))
		}
		return r.Post(core.Reply{Rows: column.Stack(r.Memory, &parts[0], 1), Spent: spent})
	}
	if count := countRows(parts); count != task.Elements {
		return r.fail(misuse("emitted %d rows for %d elements. It must emit one for each", count, task.Elements))
	}
	for i := 0; i < len(parts) && err == nil; i, spent = i+1, 0 {
		if parts[i].Len > 0 {
			err = r.Post(core.Reply{Rows: parts[i].Retain(), Spent: spent})
		}
	}
	return err
}

// generate answers a generator's task from the surplus, and calls when there is none.
func (r *callbackRunner) generate(task core.Task) error {
	r.position += task.Skip
	var spent time.Duration
	for owed := task.Elements; owed > 0; {
		if err := r.Stopped(); err != nil {
			return err
		} else if len(r.surplus) == 0 && r.last != nil {
			return cmp.Or(r.Post(*r.last), io.EOF)
		} else if len(r.surplus) == 0 {
			spent += r.refill(owed)
			continue
		}
		rows := r.surplus[0]
		n := min(owed, rows.Len)
		if n < rows.Len {
			r.surplus[0] = rows.Slice(n, rows.Len)
		} else {
			r.surplus = r.surplus[1:]
		}
		if n > 0 {
			_ = r.Post(core.Reply{Rows: rows.Slice(0, n), Spent: spent})
			owed, spent = owed-n, 0
		}
		rows.Release()
	}
	return nil
}

func (r *callbackRunner) refill(wanted int) time.Duration {
	r.call.position, r.call.arguments.elements = C.int64_t(r.position), C.int64_t(wanted)
	given, spent, err := r.invoke()
	if given.datasets != nil || err == nil && given.parts == nil {
		err = misuse("of a generator must emit rows, or return HR_END")
	}
	r.surplus, given.parts = joined(r.Memory, given.parts), nil
	r.position += int64(countRows(r.surplus))
	if given.release(); err == io.EOF {
		r.last = &core.Reply{Ended: true}
	} else if err != nil {
		r.last = &core.Reply{Failure: core.AsError(err, core.FunctionError), Fatal: true}
	}
	return spent
}
