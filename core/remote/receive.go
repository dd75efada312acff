package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// A shareRequest tells the host what one actor is to run.
type shareRequest struct {
	Share   ActorShare   `json:"share"`
	Send    Send         `json:"send"`
	Options core.Options `json:"options"`
}

// A receiver produces one share. Each of its worker's tasks asks for a message, and one that has
// a request as its argument first starts the share there. A failure that is not fatal says that the
// actor is lost. The next request then begins after the last element received, so none is lost or repeated.
type receiver struct {
	*OnRay
	scope   *core.Scope
	stats   *core.StatsImporter
	index   int64
	worker  *core.Worker
	decoder Decoder

	from *core.Position // With skip, the position after the last element received.
	skip int64

	requested bool
	locations core.Renumbering
	losses    int // Since the last element.
}

func (r *receiver) receive(emit core.Emit) error {
	if r.worker == nil {
		r.worker = r.scope.StartWorker(r.Function.Slot)
	}
	r.worker.Submit(r.task())
	asked := time.Now()
	reply, err := r.worker.Await()
	defer reply.Release()
	switch {
	case err != nil:
		return err
	case reply.Fatal:
		return reply.Failure
	case reply.Failure != nil:
		return r.lost(reply.Failure.Message)
	}
	// The time that the actor waited for its steps is theirs. What is left went on starting and carrying.
	took := time.Since(asked)
	r.scope.Stage.Waited(asked, min(took, reply.Spent))
	r.scope.Stage.AddLatency(max(took-reply.Spent, 0))
	chunks, status, err := r.decoder.Decode(r.scope.Memory, &reply.Rows)
	if err != nil {
		return core.Errorf(core.PlanError, "%s: %s. Install the same release on every machine.", r.name(), err)
	}
	r.applyStatus(status)
	for _, chunk := range chunks {
		emit(r.accept(chunk))
	}
	switch {
	case status.Failure != nil:
		return status.Failure
	case status.Ended:
		return io.EOF
	}
	return nil
}

func (r *receiver) name() string { return fmt.Sprintf("on_ray: actor %d of %d", r.index, r.Workers) }

func (r *receiver) task() core.Task {
	if r.requested {
		return core.Task{Elements: 1}
	}
	r.requested, r.locations = true, nil
	s := r.scope
	text, _ := json.Marshal(shareRequest{ // It holds only numbers and strings.
		Share: ActorShare{Workers: r.Workers, Number: int(r.index)},
		Send:  Send{Config: r.stats.ScopeConfig, From: r.from, Skip: r.skip, Records: diskcache.RecorderOf(s.Context) != nil},
		Options: core.Options{
			Threads: s.Node.Options.Threads, MemoryLimit: &s.MemoryLimit, Optimize: &s.Optimize,
			LocalCopy: s.Given.LocalCopy, LocalCopyLimit: s.Given.LocalCopyLimit,
		},
	})
	return core.Task{Elements: 1, Args: column.FromStrings(s.Memory, column.Bytes, [][]byte{text})}
}

func (r *receiver) lost(cause string) error {
	if r.losses++; r.losses > r.MaxRestarts {
		return core.Errorf(core.InternalError, "%s died, and max_restarts=%d allows no more restarts without a new element. "+
			"An element may crash a function or exhaust the actor's memory: run the dataset without on_ray() to find it, "+
			"or give the actors more memory=. Ray says: %s", r.name(), r.MaxRestarts, cause)
	}
	r.requested = false
	r.scope.Notices.Log(fmt.Sprintf("%s died, and another goes on from its last element. Ray says: %s", r.name(), cause))
	return nil
}

func (r *receiver) applyStatus(status Status) {
	for _, read := range status.Reads {
		if recorder := diskcache.RecorderOf(r.scope.Context); read.Kind == diskcache.Object {
			recorder.Keep(read)
		} else { // A file gets the version that it has here, where it will be checked.
			recorder.Note(read.Kind, read.Path)
		}
	}
	for _, id := range status.Locations {
		r.locations = append(r.locations, r.scope.Locations.Add(ops.PlainLocation(string(id))))
	}
	for _, delta := range status.Stats {
		r.stats.Add(delta)
	}
	if status.CorruptFile != "" {
		r.scope.Corruption.Report(status.CorruptFile)
	}
	for _, notice := range status.Notices {
		r.scope.Notices.Relay(notice)
	}
}

func (r *receiver) accept(chunk PositionedChunk) *core.Chunk {
	from, skip, after, last := r.from, r.skip, chunk.After, chunk.Len()-1
	chunk.Retag(r.scope.Memory, r.locations.Apply)
	chunk.Mark = func(i int) *core.Position {
		if i == last {
			return core.At(after, 0)
		}
		return core.At(from, skip+int64(i)+1)
	}
	r.from, r.skip, r.losses = after, 0, 0
	return chunk.Chunk
}

func (r *receiver) close() {
	if r.worker != nil {
		r.worker.Stop()
	}
}
