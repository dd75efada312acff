package exports

// #include "headrace.h"
import "C"

import (
	"errors"
	"io"
	"unsafe"

	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/tune"
)

// A worker's thread borrows the seeds of its latest task, so they are kept in C memory.
type worker struct {
	*core.Worker
	seeds *mem.Buffer
	reads *diskcache.Recorder // nil unless a cache on disk follows.
}

var workers = newTable[worker]("worker")

func (w worker) lendSeeds(seeds []uint64) *C.uint64_t {
	w.seeds.Release()
	if *w.seeds = (mem.Buffer{}); len(seeds) == 0 {
		return nil
	}
	var held []uint64
	*w.seeds, held = mem.Make[uint64](w.Memory, len(seeds))
	copy(held, seeds)
	return (*C.uint64_t)(&held[0])
}

// endIfStopped makes the end of a run plain to its workers: whatever caused it, the consumer is told.
func endIfStopped(err error) error {
	if err == nil || errors.Is(err, core.ErrTimeout) {
		return err
	}
	return io.EOF
}

//export iteratorNextEvent
func iteratorNextEvent(handle C.hr_iterator, timeoutMs C.int32_t, out *C.hr_event) C.hr_status {
	return withIterator(handle, nil, func(it iterator) error {
		if out == nil {
			return errNull
		}
		event, err := it.Host.NextEvent(timeoutOf(timeoutMs))
		*out = C.hr_event{token: C.int64_t(event.Token)}
		if event.Worker != nil {
			started := worker{event.Worker, &mem.Buffer{}, diskcache.RecorderOf(event.Worker.Context())}
			out.worker, out.slot = C.hr_worker(workers.add(started)), C.int64_t(event.Worker.Slot)
		}
		return endIfStopped(err)
	})
}

//export workerNext
func workerNext(handle C.hr_worker, timeoutMs C.int32_t, out *C.hr_task, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		w, err := workers.get(uint64(handle))
		if err != nil {
			return err
		} else if out == nil {
			return errNull
		}
		zero(out)
		task, err := w.NextTask(timeoutOf(timeoutMs))
		if err != nil {
			return endIfStopped(err)
		}
		out.skip, out.arguments.elements = C.int64_t(task.Skip), C.int64_t(task.Elements)
		out.seeds, out.width = w.lendSeeds(task.Seeds), C.int64_t(max(task.Width, 1))
		if task.Args.Type == nil {
			return nil
		} else if w.reads != nil {
			w.reads.NoteArguments(&task.Args)
		}
		return exportBatch(w.Memory, task.Args, task.Batched, true, &out.arguments)
	})
}

func post(handle C.hr_worker, cerr *C.hr_error, build func(*core.Worker) (core.Reply, error)) C.hr_status {
	return guard(cerr, func() error {
		w, err := workers.get(uint64(handle))
		if err != nil {
			return err
		}
		reply, err := build(w.Worker)
		if err != nil {
			return err
		}
		return endIfStopped(w.Post(reply))
	})
}

//export workerEmit
func workerEmit(handle C.hr_worker, typeText *C.char, array unsafe.Pointer, seconds C.double, cerr *C.hr_error) C.hr_status {
	return post(handle, cerr, func(w *core.Worker) (core.Reply, error) {
		rows, err := borrowRows(typeText, array)
		if err != nil {
			return core.Reply{}, err
		}
		return core.Reply{Rows: w.Own(rows), Spent: duration(seconds)}, nil
	})
}

//export workerUsed
func workerUsed(handle C.hr_worker, cpuSeconds, queuedSeconds C.double) C.hr_status {
	return guard(nil, func() error {
		w, err := workers.get(uint64(handle))
		if err == nil {
			w.Used(tune.Usage{CPU: duration(cpuSeconds), Queued: duration(queuedSeconds)})
		}
		return err
	})
}

//export workerAccesses
func workerAccesses(handle C.hr_worker, path *C.char, access C.int32_t) C.hr_status {
	return guard(nil, func() error {
		w, err := workers.get(uint64(handle))
		switch {
		case err != nil:
			return err
		case w.reads == nil:
			return io.EOF
		case path == nil:
		case access == C.HR_READS:
			w.reads.Note(diskcache.File, C.GoString(path))
		case access == C.HR_LISTS:
			w.reads.Note(diskcache.Folder, C.GoString(path))
		case access == C.HR_WRITES:
			w.reads.NoteWritten(C.GoString(path))
		default:
			return invalid("access is %d; it must be HR_READS, HR_LISTS or HR_WRITES", access)
		}
		return nil
	})
}

//export workerEmitDataset
func workerEmitDataset(handle C.hr_worker, dataset C.hr_dataset, token C.int64_t, cerr *C.hr_error) C.hr_status {
	return post(handle, cerr, func(*core.Worker) (core.Reply, error) {
		node, err := retainDataset(uint64(dataset))
		return core.Reply{Dataset: node, Token: int64(token)}, err
	})
}

//export workerFail
func workerFail(handle C.hr_worker, status C.hr_status, message *C.char, token C.int64_t, fatal C.int32_t) C.hr_status {
	return post(handle, nil, func(*core.Worker) (core.Reply, error) {
		if message == nil || status < C.HR_PLAN_ERROR || status > C.HR_INTERNAL_ERROR {
			return core.Reply{}, invalid("a failure needs an error status and a message")
		}
		failure := &core.Error{Kind: core.Kind(status) - statusOffset, Message: C.GoString(message), Token: int64(token)}
		return core.Reply{Failure: failure, Fatal: fatal != 0}, nil
	})
}

//export workerEnd
func workerEnd(handle C.hr_worker) C.hr_status {
	return post(handle, nil, func(*core.Worker) (core.Reply, error) { return core.Reply{Ended: true}, nil })
}

//export workerFree
func workerFree(handle C.hr_worker) C.hr_status {
	return guard(nil, func() error {
		w, err := workers.remove(uint64(handle))
		if err == nil {
			w.lendSeeds(nil)
			w.Measure(0)
			// Whoever still waits for this worker would otherwise wait for ever.
			_ = w.Post(core.Reply{Fatal: true, Failure: core.Errorf(core.InternalError, "a worker was freed before its work ended")})
		}
		return err
	})
}
