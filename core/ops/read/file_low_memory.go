package read

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/tune"
)

// ampleStreamBytes is what a file needs in order to be read at full speed.
const ampleStreamBytes = 32 << 20

// mostParts bounds how often one block is decoded.
const mostParts = 64

// shortOfMemory reports whether so many streams are open that each must hold less than it would like.
func shortOfMemory(s *core.Scope) bool { return s.Streams > 1 && s.StreamBytes() < ampleStreamBytes }

// A lowMemoryReader keeps one of very many open files within its part of the memory limit. It runs one
// job at a time, on blocks that are small where the format allows. Where it does not, as in Parquet, it
// gives a part of a block, closes the file, and decodes the block again for the next part, just as a
// restore would. So neither the records nor the failures depend on the limit.
type lowMemoryReader struct {
	*fileReader
	restarts bool  // The file can be opened again at a block without reading all that comes before.
	holding  int64 // Between jobs.

	start        *core.Position // Of the block that has been given in part, or nil.
	given, total int            // Its elements.
	partBytes    int
}

// useLowMemory makes r a lowMemoryReader.
func (r *fileReader) useLowMemory(work core.Work) core.Work {
	own := *r.scope
	own.Context = storage.WithBufferBytes(own.Context, own.StreamBytes()/4)
	_, seeks := r.format.(formats.Seeker)
	restarter, ok := r.format.(formats.Restarter)
	r.scope, r.memory = &own, own.Memory.Sub(nil)
	r.lowMemory = &lowMemoryReader{fileReader: r, restarts: seeks || ok && restarter.Restarts(r.file)}
	work.Workers, work.Streams, work.Jobs = 1, 0, min(work.Jobs, 2)
	work.Native = !r.file.Remote()
	return work
}

// job consumes a block.
func (r *lowMemoryReader) job(memory *core.JobMemory, block formats.Block) core.Job {
	return func(emit core.Emit) error {
		if r.start == nil {
			r.start, r.given = &core.Position{Counts: block.Start()}, 0
		}
		var decoded, parts []*core.Chunk
		err := r.decode(memory, block, r.start, func(c *core.Chunk) { decoded = append(decoded, c) })
		if err == nil {
			err = r.give(decoded, func(c *core.Chunk) { parts = append(parts, c) })
		}
		if core.ReleaseAll(decoded); err == nil {
			err = r.hold(r.shrink())
		}
		// Behind its records, a refusal would come only after all the other files had been opened.
		if err != nil {
			core.ReleaseAll(parts)
			return err
		}
		ops.EmitAll(parts, emit)
		return nil
	}
}

// shrink closes the file if it holds more than its share, and returns what it must hold.
func (r *lowMemoryReader) shrink() int64 {
	if r.given < r.total {
		r.restartAt(r.start.Counts)
		return int64(r.partBytes)
	}
	if r.start = nil; r.restarts && r.memory.Used() > r.scope.StreamBytes()/4 {
		r.restartAtNext()
	}
	return r.memory.Used()
}

// give emits copies of the block's next elements, so that none of the block's own memory is kept.
func (r *lowMemoryReader) give(decoded []*core.Chunk, emit core.Emit) error {
	total, size := 0, 0
	for _, c := range decoded {
		total, size = total+c.Len(), size+c.Size()
		// What follows damage may depend on where the reading began.
		r.restarts = r.restarts && c.Fault == nil
	}
	if r.given > 0 && total != r.total {
		return r.changed(decoded)
	}
	r.total, r.partBytes = total, max(int(r.scope.StreamBytes()/4*3), size/mostParts)
	room, skip := r.partBytes, r.given
	for _, c := range decoded {
		first := min(skip, c.Len())
		if skip -= first; first == c.Len() {
			continue
		}
		n, rowBytes := c.Len()-first, c.Size()/c.Len()+core.TagBytes
		if r.restarts {
			n = min(n, max(room/rowBytes, 1))
		}
		part := &core.Chunk{Fault: c.Fault, Mark: c.Mark}
		if c.Fault == nil {
			part.Data = column.Own(r.scope.Memory, c.Data.Slice(first, first+n))
		}
		emit(part)
		if r.given, room = r.given+n, room-n*rowBytes; r.restarts && (room <= 0 || first+n < c.Len()) {
			break
		}
	}
	return nil
}

// changed returns the error for a block that has decoded in two ways. There is no telling which of its
// records have been given, so the pass cannot go on.
func (r *lowMemoryReader) changed(decoded []*core.Chunk) error {
	cause := "the file changed while it was being read. Create the dataset again"
	for _, c := range decoded {
		if c.Fault != nil {
			cause = c.Fault.Message
		}
	}
	return core.Errorf(core.DataError, "%s: %s", r.file.Path, cause)
}

// restartAtNext closes the file, to open it again at the block that comes next.
func (r *lowMemoryReader) restartAtNext() {
	next, err := r.nextBlock()
	if err != nil {
		r.failure = err
		r.closeScanner()
		return
	}
	start := next.Start()
	next.Release()
	r.restartAt(start)
}

func (r *lowMemoryReader) restartAt(block formats.Checkpoint) {
	if r.from = block; len(block) > 0 {
		r.part.first = block[0] // Only a Seeker goes by it.
	}
	r.closeScanner()
}

func (r *lowMemoryReader) closeScanner() {
	r.open.Release()
	r.scanner, r.open = nil, mem.Buffer{}
}

// hold counts what the file cannot do without, such as a decompressor's window.
func (r *lowMemoryReader) hold(bytes int64) error {
	bytes += core.StreamOverhead
	total := r.scope.KeepOpen(bytes - r.holding)
	if r.holding = bytes; r.scope.CanHold(total) {
		return nil
	}
	return core.Errorf(core.MemoryError, "%s: reading it takes %s, and up to %d files are open at once, which does not fit the "+
		"memory limit of %s. Mix fewer datasets, lower cycle_length, or raise memory_limit.",
		r.file.Path, tune.FormatBytes(bytes), r.scope.Streams, tune.FormatBytes(r.scope.MemoryLimit))
}
