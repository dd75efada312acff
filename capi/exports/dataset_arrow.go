package exports

// #include "program.h"
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops/source"
	"headrace/core/plan"
)

// arrowTable returns the dataset of some struct ArrowArray, whose buffers it borrows.
func arrowTable(schema unsafe.Pointer, batches ...unsafe.Pointer) (*core.Node, error) {
	imported, err := cabi.Import(schema, batches)
	if err != nil {
		return nil, core.Errorf(core.PlanError, "from_arrow: %s", err)
	}
	return core.NewNode("from_arrow", &source.ArrowTable{Table: imported.Table})
}

//export datasetFromArrow
func datasetFromArrow(schema, batches unsafe.Pointer, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if schema == nil || count < 0 || count > 0 && batches == nil {
			return errNull
		}
		return addDataset(out, func(*resources) (*core.Node, error) {
			return arrowTable(schema, unsafe.Slice((*unsafe.Pointer)(batches), count)...)
		})
	})
}

// An arrowStream is a struct ArrowArrayStream of the program's, as the function of source.ArrowStream.
type arrowStream struct {
	stream *C.struct_ArrowArrayStream
	schema *C.struct_ArrowSchema

	mu     sync.Mutex
	pulled int64
}

func streamFailure(stream *C.struct_ArrowArrayStream, code C.int) error {
	cause := cmp.Or(C.GoString(C.run_get_last_error(stream)), syscall.Errno(code).Error())
	return core.Errorf(core.DataError, "from_arrow: the stream failed: %s", cause)
}

//export datasetFromStream
func datasetFromStream(stream *C.struct_ArrowArrayStream, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if stream == nil || stream.release == nil || stream.get_schema == nil || stream.get_next == nil {
			return invalid("the stream is NULL, or has been released")
		}
		return addDataset(out, func(held *resources) (*core.Node, error) {
			s := &arrowStream{schema: allocate[C.struct_ArrowSchema]()}
			held.onRelease(func() { free(s.schema) })
			if code := C.run_get_schema(stream, s.schema); code != 0 {
				return nil, streamFailure(stream, code)
			}
			held.onRelease(func() { releaseIfSet(s.schema.release, s.schema) })
			node, err := s.describe(held)
			if err != nil {
				return nil, err
			}
			s.stream, stream.release = duplicate(stream), nil
			held.onRelease(func() {
				releaseIfSet(s.stream.release, s.stream)
				free(s.stream)
			})
			return node, nil
		})
	})
}

func (s *arrowStream) describe(held *resources) (*core.Node, error) {
	empty, err := arrowTable(unsafe.Pointer(s.schema))
	if err != nil {
		return nil, err
	}
	defer empty.Release()
	const form = `{"version": 1, "steps": [{"op": "from_arrow", "type": %s, "function": {"slot": %d, "name": "stream"}}]}`
	return plan.Parse(fmt.Appendf(nil, form, empty.Element.Notation(), addFunction(held, s.serveWorker)), nil)
}

func (s *arrowStream) serveWorker(host *server, w *core.Worker) {
	for {
		task, err := w.NextTask(core.Forever)
		if err != nil {
			return
		}
		number := mem.View[int64](task.Args.Data)[0]
		task.Args.Release()
		held := new(resources).retain()
		if rows, err := s.pull(number, held); err != nil {
			held.release()
			endRun(w, core.AsError(err, core.DataError))
		} else {
			_ = w.Post(host.reply(dataset{rows, held}))
		}
	}
}

// pull returns the next record batch that has rows, or no rows at the end. It lasts as long as held.
func (s *arrowStream) pull(number int64, held *resources) (*core.Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number != s.pulled {
		return nil, core.Errorf(core.DataError, "from_arrow: a stream can be read only once, and an earlier pass has read from it. "+
			"For several epochs, add a cache step, use hr_dataset_from_arrow, or make a dataset of a new stream for each.")
	}
	s.pulled++
	batch := allocate[C.struct_ArrowArray]()
	held.onRelease(func() {
		releaseIfSet(batch.release, batch)
		free(batch)
	})
	for batch.length == 0 {
		releaseIfSet(batch.release, batch)
		if code := C.run_get_next(s.stream, batch); code != 0 {
			zero(batch)
			return nil, streamFailure(s.stream, code)
		} else if batch.release == nil {
			return arrowTable(unsafe.Pointer(s.schema))
		}
	}
	return arrowTable(unsafe.Pointer(s.schema), unsafe.Pointer(batch))
}
