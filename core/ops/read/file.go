package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/core"
	"headrace/core/ops"
)

// A fileReader reads one file. Its position is the number of the first record of a block, the count
// of records since then, and as its one input the block's checkpoint. Once a file has failed for
// good, it has no input.
type fileReader struct {
	scope     *core.Scope
	format    formats.Format
	file      storage.File
	part      filePart
	from      formats.Checkpoint
	memory    *mem.Account     // The scanner's.
	lowMemory *lowMemoryReader // nil unless the scope is short of memory.
	scanner   formats.Scanner
	failure   error      // What the scanner gave, if it has been closed since.
	open      mem.Buffer // Closes the scanner, once no deferred block needs it either.
	ended     bool
	corrupt   bool // The file is known to end with a storage.Unverified.
	tied      bool // The latest block is best decoded in one job with the next.

	storeFailed atomic.Bool
	unverified  atomic.Bool // The file has ended with a storage.Unverified.
}

// longPartBytes, for each thread, is a part that lasts for very many windows. The one that is opened
// ahead of it then only reads its first block, rather than hold a full window all that while.
const longPartBytes = 32 << 20

func (f *Files) readFile(s *core.Scope, part filePart, cycle int, at *core.Position) (core.Stream, error) {
	file, record, skip := f.files[part.file], part.first, int64(0)
	if err := at.Read(&record, &skip); err != nil || at != nil && at.Input(0) == nil {
		return core.StreamOf(), err
	}
	r := &fileReader{scope: s, memory: s.Memory, format: f.format, file: file, part: part}
	r.corrupt = f.observed != nil && f.observed.Corrupt[file.Path]
	if at != nil {
		r.from = append(formats.Checkpoint{}, at.Input(0).Counts...)
	}
	_, seeks := f.format.(formats.Seeker)
	if seeks {
		if record < part.first || record >= part.end {
			return nil, core.ErrPosition
		}
		r.part.first = record
	}
	work := s.ClaimingWork(r.feed, r.close)
	if s.Ahead {
		work.Streams = cycle
	}
	if file.Remote() {
		work = r.overNetwork(work, cycle)
	} else if f.readsInFeed && s.Ahead {
		// Its jobs are alike, and only compute. On a loaded machine the tuner would take them to wait
		// or straggle, and spend memory on that.
		work.Workers = (s.Threads + cycle - 1) / cycle
		work.Jobs = 2 * work.Workers
		if parts, bytes := f.wholePartsAhead(s, cycle); parts > 0 {
			work.Jobs, work.Bytes = mostJobsInPart, bytes
		}
	}
	if shortOfMemory(s) {
		work = r.useLowMemory(work)
	}
	work.SlowStart = !file.Remote() && f.bytes/int64(len(f.parts)) >= longPartBytes*int64(s.Threads)

	// Records are numbered only here, in order: a block need not know its count until it is decoded.
	records := ops.NewTagger(s, file.UniqueName(), core.FileLocation(file.Path, ops.DescribeRecord(f.format, file)))
	var block *core.Position
	blockStart, resumeAt := record, record+skip
	return ops.Skipping(core.Each(s.Start(work), func(c *core.Chunk, emit core.Emit) error {
		if start := c.Mark(0); start != block {
			if seeks && start != nil {
				record = start.Counts[0] // One failure may have stood for many records.
			}
			block, blockStart = start, record
		}
		switch {
		case block == nil:
			c.Lead, c.Fault.Message = records.Tag(record), file.Path+": "+c.Fault.Message
			if r.unverified.Load() && record > part.first {
				c.Fault.Message = flagCorruption(s, file, c.Fault.Message, record)
			}
		case c.Fault != nil:
			c.Lead = records.Tag(record)
			c.Fault.Message = s.Blame(c.Lead.Origin, c.Fault.Message).Message
		default:
			records.LabelFrom(s, c, record)
		}
		// Passed over as one record, either would hide the loss of the rest of the block or the file.
		if c.Fault != nil && (!c.Fault.OfElement() || record < resumeAt && (block == nil || r.storeFailed.Load())) {
			return c.Fault
		}
		checkpoint, first, before := block, blockStart, record-blockStart
		c.Mark = func(i int) *core.Position { return core.At(checkpoint, first, before+int64(i)+1) }
		record += int64(c.Len())
		emit(c)
		return nil
	}), skip), nil
}

// flagCorruption keeps the first n records of a file out of caches, and adds them to the error that ended it.
func flagCorruption(s *core.Scope, file storage.File, cause string, n int64) string {
	s.Corruption.Report(file.Path)
	return fmt.Sprintf("%s. Its records 0 to %d, which come before this error, are suspect: no checksum has confirmed them.", cause, n-1)
}

func (r *fileReader) feed(memory *core.JobMemory) (core.Job, error) {
	first, err := r.feedBlock(memory)
	if err != nil || !r.tied {
		return first, err
	}
	rest, err := r.feed(memory)
	if err != nil {
		rest = func(core.Emit) error { return err }
	}
	return func(emit core.Emit) error { return cmp.Or(first(emit), rest(emit)) }, nil
}

func (r *fileReader) feedBlock(memory *core.JobMemory) (core.Job, error) {
	if r.ended {
		return nil, io.EOF
	}
	block, err := r.nextBlock()
	tied, ok := block.(formats.TiedBlock)
	r.tied = ok && r.lowMemory == nil && tied.TiedToNext()
	if stopped := r.scope.Context.Err() != nil; errors.Is(err, io.EOF) && !stopped {
		return nil, io.EOF
	} else if err != nil && stopped {
		return nil, core.ErrClosed
	} else if err != nil {
		r.ended = true
		r.unverified.Store(errors.As(err, new(storage.Unverified)))
		return func(emit core.Emit) error {
			blockSink{reader: r, emit: emit}.Fail(err)
			return nil
		}, nil
	}
	if columns, ok := block.(formats.ColumnarBlock); ok && r.defers() {
		return core.PassThrough(r.deferBlock(columns)), nil
	}
	if r.lowMemory != nil {
		return r.lowMemory.job(memory, block), nil
	}
	return func(emit core.Emit) error {
		return r.decode(memory, block, &core.Position{Counts: block.Start()}, emit)
	}, nil
}

// decode consumes a block.
func (r *fileReader) decode(memory *core.JobMemory, block formats.Block, start *core.Position, emit core.Emit) error {
	defer block.Release()
	switch counted := block.(type) {
	case formats.CountedBlock:
		memory.Records = counted.Records()
	case formats.ColumnarBlock:
		memory.Records = counted.Len()
	}
	stopped := func() error { return cmp.Or(context.Cause(r.scope.Context), memory.Err()) }
	block.Decode(blockSink{memory, r, func(c *core.Chunk) {
		// Once the step is closing or a claim is refused, reads fail through no fault of the data's.
		if memory.Err() == nil && (c.Fault == nil || stopped() == nil) {
			emit(c)
		} else {
			c.Release()
		}
	}, start})
	return stopped()
}

func (r *fileReader) nextBlock() (formats.Block, error) {
	if r.failure != nil {
		return nil, r.failure
	}
	if r.scanner == nil {
		scanner, err := r.scan()
		if err != nil {
			return nil, err
		}
		r.scanner, r.open = scanner, mem.Lease(scanner.Close)
		if stopper, ok := scanner.(formats.Stopper); ok && r.part.stop != nil {
			stopper.StopAt(r.part.stop)
		}
	}
	block, err := r.scanner.Next()
	// Compressed Arrow and NumPy files have a stop too, and their scanner is no Stopper.
	if err == nil && r.part.stop != nil && block.Start()[0] >= r.part.stop[0] {
		block.Release()
		return nil, io.EOF
	}
	return block, err
}

func (r *fileReader) scan() (formats.Scanner, error) {
	if seeker, ok := r.format.(formats.Seeker); ok {
		return seeker.ScanRecords(r.lifetime(), r.memory, r.file, r.part.first, r.part.end)
	}
	return r.format.Scan(r.scope.Context, r.memory, r.file, r.from)
}

func (r *fileReader) close() {
	if r.open.Release(); r.lowMemory != nil {
		r.scope.KeepOpen(-r.lowMemory.holding)
	}
}

// A blockSink emits a block's records without tags, marked only with the block's checkpoint.
type blockSink struct {
	*core.JobMemory
	reader *fileReader
	emit   core.Emit
	start  *core.Position
}

func (b blockSink) mark(int) *core.Position { return b.start }

func (b blockSink) Rows(rows column.Column) {
	if rows.Len == 0 {
		rows.Release()
		return
	}
	b.emit(&core.Chunk{Data: rows, Mark: b.mark})
}

func (b blockSink) Fail(err error) {
	if errors.As(err, new(*objectstore.Error)) {
		b.reader.storeFailed.Store(true)
	}
	fault := *core.AsError(err, core.DataError)
	if b.reader.corrupt && errors.As(err, new(formats.Misfit)) {
		fault.Outage = false // The decompressor may have invented the record.
	}
	b.emit(&core.Chunk{Fault: &fault, Mark: b.mark})
}
