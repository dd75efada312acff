package exports

// #include <pthread.h>
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"

	"headrace/core"
)

// A function serves one worker until its work ends. It runs on a thread of its own.
type function func(*server, *core.Worker)

// The slot of one of these functions is minus its handle. A binding's slots are never negative.
var functions = newTable[function]("function")

// addFunction returns the slot of a function that lasts as long as held.
func addFunction(held *resources, f function) int64 {
	handle := functions.add(f)
	held.hasFunctions = true
	held.onRelease(func() { _, _ = functions.remove(handle) })
	return -int64(handle)
}

// A server is the host of an iterator whose functions are C's. It does what a language binding does
// with hr_iterator_next_event, and outlives the run only until the calls in progress return.
type server struct {
	run        *core.Iterator
	dispatcher core.Group
	threads    sync.Map // Those on which the program's code may be running.

	lastToken atomic.Int64
	inner     sync.Map // The resources of each dataset that a function gave, by its token.
}

// serve takes over a reference to the run's resources.
func serve(run *core.Iterator, held *resources) *server {
	s := &server{run: run}
	s.dispatcher.Go(run.Run, func() {
		defer s.threads.Delete(s.takeThread()) // Releasing them calls the program too.
		var workers core.Group
		for {
			event, err := run.Host.NextEvent(core.Forever)
			if err != nil {
				break
			} else if event.Worker == nil {
				s.forget(event.Token)
			} else {
				workers.Go(run.Run, func() { s.serveWorker(event.Worker) })
			}
		}
		workers.Wait()
		for token := range s.inner.Range {
			s.forget(token.(int64))
		}
		held.release()
	})
	return s
}

// takeThread gives the calling goroutine a thread on which to run the program's code. It is never
// unlocked, so the thread ends with the goroutine, and the program's thread-local values go.
func (s *server) takeThread() C.pthread_t {
	runtime.LockOSThread()
	thread := C.pthread_self()
	s.threads.Store(thread, nil)
	return thread
}

func (s *server) serveWorker(w *core.Worker) {
	defer s.threads.Delete(s.takeThread())
	f, err := functions.get(uint64(-w.Slot))
	if err != nil {
		endRun(w, core.Errorf(core.PlanError, "the function in slot %d has no callback. "+
			"Make every step that has a function with hr_dataset_from_plan_with_functions.", w.Slot))
		return
	}
	f(s, w)
	w.Measure(0)
}

// endRun fails the whole run, unless it has stopped already.
func endRun(w *core.Worker, failure *core.Error) {
	_ = w.Post(core.Reply{Failure: failure, Fatal: true})
}

// reply takes over a dataset, whose resources are kept until the engine has finished with it.
func (s *server) reply(d dataset) core.Reply {
	token := s.lastToken.Add(1)
	s.inner.Store(token, d.resources)
	return core.Reply{Dataset: d.Node, Token: token}
}

func (s *server) forget(token int64) {
	if held, kept := s.inner.LoadAndDelete(token); kept {
		held.(*resources).release()
	}
}

// wait returns once a closed run has no more calls in progress, or at once inside one of them.
func (s *server) wait() {
	if _, inside := s.threads.Load(C.pthread_self()); !inside {
		s.dispatcher.Wait()
	}
}
