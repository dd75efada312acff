package exports

// #include "headrace.h"
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// results are what one call of a callback emitted.
type results struct {
	parts    []column.Column
	datasets []dataset
	mistake  error // It ends the run even if the callback overlooks it, or rows would be lost.
}

func (r *results) release() {
	column.ReleaseAll(r.parts)
	for _, d := range r.datasets {
		d.release()
	}
}

func countRows(parts []column.Column) (count int) {
	for i := range parts {
		count += parts[i].Len
	}
	return count
}

// joined consumes parts, and joins the neighbours that have one type. Later stages pay for each
// chunk, and a callback may well emit a row at a time.
func joined(a *mem.Account, parts []column.Column) (runs []column.Column) {
	defer column.ReleaseAll(parts)
	var run []*column.Column
	for i := range parts {
		if run = append(run, &parts[i]); i+1 == len(parts) || parts[i+1].Type != parts[i].Type {
			runs, run = append(runs, column.Concat(a, run)), nil
		}
	}
	return runs
}

// emitted collects the results of one thread's call in progress, from any thread.
type emitted struct {
	worker *core.Worker
	mu     sync.Mutex
	open   bool
	results
}

var calls = newTable[*emitted]("call")

func (e *emitted) begin() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open, e.results = true, results{}
}

func (e *emitted) end() results {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open = false
	return e.results
}

func emit(call *C.hr_call, cerr *C.hr_error, add func(*emitted) error) C.hr_status {
	return guard(cerr, func() error {
		if call == nil {
			return errNull
		}
		e, err := calls.get(uint64(call.id))
		if err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if !e.open {
			return invalid("the callback of this call has returned")
		} else if e.worker.Stopped() != nil {
			return core.ErrClosed
		}
		if err = add(e); errors.As(err, new(invalidArgument)) {
			e.mistake = err
		}
		return err
	})
}

func emitRows(call *C.hr_call, cerr *C.hr_error, borrow func() (column.Column, error)) C.hr_status {
	return emit(call, cerr, func(e *emitted) error {
		rows, err := borrow()
		if err == nil {
			e.parts = append(e.parts, column.Own(e.worker.Memory, rows))
		}
		return err
	})
}

//export callEmit
func callEmit(call *C.hr_call, typeText *C.char, rows C.int64_t, buffers unsafe.Pointer, count C.int64_t, cerr *C.hr_error) C.hr_status {
	return emitRows(call, cerr, func() (column.Column, error) { return borrowBuffers(typeText, rows, buffers, count) })
}

//export callEmitRows
func callEmitRows(call *C.hr_call, typeText *C.char, array unsafe.Pointer, cerr *C.hr_error) C.hr_status {
	return emitRows(call, cerr, func() (column.Column, error) { return borrowRows(typeText, array) })
}

//export callEmitDataset
func callEmitDataset(call *C.hr_call, handle C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return emit(call, cerr, func(e *emitted) error {
		d, err := datasets.getWith(uint64(handle), dataset.retain)
		if err == nil {
			e.datasets = append(e.datasets, d)
		}
		return err
	})
}
