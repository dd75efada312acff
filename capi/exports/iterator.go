package exports

// #include "headrace.h"
import "C"

import (
	"encoding/json"
	"sync/atomic"

	"headrace/capi/environ"
	"headrace/core"
	"headrace/core/launcher"
	"headrace/core/plan"
)

type iterator struct {
	*core.Iterator
	byteBooleans bool
	closed       *atomic.Bool
	resources    *resources // Until the run has stopped.
	server       *server    // Nil without callbacks. Otherwise it releases resources.
}

// close reports whether the iterator was open.
func (it iterator) close() bool {
	first := !it.closed.Swap(true)
	it.Close()
	if it.server != nil {
		it.server.wait()
	} else if first {
		it.resources.release()
	}
	return first
}

var iterators = newTable[iterator]("iterator")

func withIterator(handle C.hr_iterator, cerr *C.hr_error, body func(iterator) error) C.hr_status {
	return guard(cerr, func() error {
		it, err := iterators.get(uint64(handle))
		if err != nil {
			return err
		}
		return body(it)
	})
}

//export iteratorOpen
func iteratorOpen(handle C.hr_dataset, text *C.char, out *C.hr_iterator, cerr *C.hr_error) C.hr_status {
	return withDataset(handle, cerr, func(root dataset) (err error) {
		var options struct {
			Epoch        int64            `json:"epoch"`
			State        *json.RawMessage `json:"state"`
			DefaultSeed  *int64           `json:"default_seed"`
			ByteBooleans bool             `json:"byte_booleans"`
			HeldMemory   bool             `json:"held_memory"`
			ChunkRows    int              `json:"chunk_rows"`
			Group        launcher.Group   `json:"process_group"`
			Gated        bool             `json:"gated"`
			NewWeights   bool             `json:"new_weights"`
			AddedFiles   bool             `json:"added_files"`
			AfterEnd     bool             `json:"after_end"`
		}
		if out == nil {
			return errNull
		}
		if text != nil {
			if err := plan.DecodeStrictly([]byte(C.GoString(text)), &options); err != nil {
				return invalid("the options are not valid: %s", err)
			}
		}
		environ.Refresh()
		start := core.RunOptions{
			Epoch: options.Epoch, DefaultSeed: options.DefaultSeed, HeldMemory: options.HeldMemory, ChunkRows: options.ChunkRows,
			Group:   options.Group,
			Gated:   options.Gated,
			Allowed: core.Allowed{NewWeights: options.NewWeights, AddedFiles: options.AddedFiles}, AfterEnd: options.AfterEnd,
		}
		if options.State != nil {
			if quoted := ""; json.Unmarshal(*options.State, &quoted) == nil {
				*options.State = []byte(quoted)
			}
			if start.State, err = core.ParseState(*options.State); err != nil {
				return err
			}
		}
		run, err := core.NewIterator(root.Node, start)
		if err != nil {
			return err
		}
		it := iterator{Iterator: run, byteBooleans: options.ByteBooleans, closed: new(atomic.Bool), resources: root.resources.retain()}
		if it.resources.hasFunctions {
			it.server = serve(run, it.resources)
		}
		*out = C.hr_iterator(iterators.add(it))
		return nil
	})
}

//export iteratorNext
func iteratorNext(handle C.hr_iterator, timeoutMs C.int32_t, out *C.hr_batch, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		if out == nil {
			return errNull
		}
		zero(out)
		c, err := it.Next(timeoutOf(timeoutMs))
		if err == nil && it.Memory.PreferPinned {
			pins.pin(&c.Rows, it.Notices.Warn)
		}
		out.notices = C.int32_t(it.Notices.Waiting())
		if err != nil {
			return err
		}
		return exportBatch(it.Memory, c.Rows, c.Batched, it.byteBooleans, out)
	})
}

//export iteratorRowType
func iteratorRowType(handle C.hr_iterator, out **C.char, byteBooleans *C.int32_t, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		if out == nil {
			return errNull
		}
		if it.byteBooleans {
			*byteBooleans = 1
		}
		if t := it.RowType(); t != nil {
			put(out, typeText(t))
		}
		return nil
	})
}

//export iteratorState
func iteratorState(handle C.hr_iterator, unread C.int64_t, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		if unread < 0 {
			return invalid("unread is %d; it must be 0 or more", unread)
		}
		if it.resources.tryRetain() { // A state samples the program's arrays, even after the run.
			defer it.resources.release()
		}
		state, err := it.State(int(unread))
		if err != nil {
			return err
		}
		text, err := state.Text()
		if err != nil {
			return err
		}
		return putText(out, text)
	})
}

//export iteratorAllow
func iteratorAllow(handle C.hr_iterator, elements C.int64_t, last C.int32_t, wanted C.int64_t, timeoutMs C.int32_t,
	out *C.hr_progress, cerr *C.hr_error,
) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		if out == nil {
			return errNull
		}
		progress, err := it.Allow(core.Allowance{Elements: int64(elements), Last: last != 0, Wanted: int64(wanted)}, timeoutOf(timeoutMs))
		*out = C.hr_progress{taken: C.int64_t(progress.Taken), made: C.int64_t(progress.Made)}
		if progress.Ended {
			out.ended = 1
		}
		if progress.Full {
			out.full = 1
		}
		return err
	})
}

//export iteratorClose
func iteratorClose(handle C.hr_iterator) C.hr_status {
	return withIterator(handle, nil, func(it iterator) error {
		if !it.close() {
			return core.ErrClosed
		}
		return nil
	})
}

//export iteratorFree
func iteratorFree(handle C.hr_iterator) C.hr_status {
	return guard(nil, func() error {
		it, err := iterators.remove(uint64(handle))
		if err == nil {
			it.close()
		}
		return err
	})
}
