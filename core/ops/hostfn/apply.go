package hostfn

import (
	"cmp"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
)

// A Result consumes the rows that a function returned for some elements, which it borrows. Its error
// ends the stream after what it has emitted.
type Result func(args *core.Chunk, rows column.Column, emit core.Emit) error

// Apply takes over input, and starts the stage that calls the function on each of its elements.
// Without keepArgs, result gets the elements' tags and marks but not their data.
func (p *WorkerPool) Apply(input core.Stream, ahead, keepArgs bool, result Result) core.Stream {
	cursor := core.NewCursor(input, nil)
	work := core.CallWork(p.class(), p.fixedWidth, p.tunable)
	if !ahead {
		work.Jobs = 0
	}
	work.Close = func() {
		cursor.Close()
		p.batches.close()
		p.Stop()
	}
	var ended atomic.Bool // A job has ended the run, so no later result can be delivered.
	work.Feed = func(*core.JobMemory) (core.Job, error) {
		if ended.Load() {
			return nil, io.EOF
		}
		elements, err := cursor.Take(p.batches.limit(p.TaskSize()))
		if err != nil || elements.Fault != nil {
			return core.PassThrough(elements), err
		}
		chunks, rows := []*core.Chunk{elements}, p.batches.assign(elements)
		if elements.Depth > 0 {
			chunks = append(chunks, p.moreBatches(cursor)...)
		}
		return func(emit core.Emit) error {
			var end error
			defer rows.close()
			err := p.call(chunks, keepArgs, rows, func(args *core.Chunk, reply core.Reply) {
				switch {
				case end != nil:
					reply.Release()
				case reply.Failure != nil:
					p.batches.noteFailure()
					emit(args.Failed(0, reply.Failure))
				case reply.Rows.Len == 0:
					reply.Release()
					emit(args.Failed(0, p.Misuse("no value")))
				default:
					end = result(args, reply.Rows, emit)
				}
			})
			if err = cmp.Or(end, err); err != nil {
				ended.Store(true)
			}
			return err
		}, nil
	}
	return p.scope.Start(work)
}

// moreBatches takes the batches that are ready to follow one. A quick function gets several at a
// time, since waking its thread for each would cost more than the calls.
func (p *WorkerPool) moreBatches(input *core.Cursor) (batches []*core.Chunk) {
	for !p.processes && 1+len(batches) < p.TaskSize() {
		if next := input.Ready(); next == nil || next.Depth == 0 {
			break
		}
		batch, _ := input.Take(1)
		batches = append(batches, batch)
	}
	return batches
}
