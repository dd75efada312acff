package write

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"

	"headrace/arrowio/column"
	"headrace/arrowio/storage/fileset"
	"headrace/arrowio/writers"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/tune"
)

const (
	// A format is given blocks of about this size, cut by the rows alone, so that chunks cannot change its bytes.
	blockBytes, blockRows = 1 << 20, 1 << 14
	// fileBytes of rows end a file, unless rows_per_file is given.
	fileBytes = 512 << 20
	// leastRowBytes bounds the rows of such a file, each of which has a header or an entry in an index.
	leastRowBytes = 32
)

// A run is one pass that writes a rank's files.
type run struct {
	*Files
	scope    *core.Scope
	target   target
	set      *fileset.Set
	progress progress

	example *column.Type // nil before the first.
	format  writers.Format
	part    *fileset.Part // nil between files, as file is.
	file    writers.File

	pending       []*core.Chunk // The examples of the next block.
	block, inFile extent        // The latter includes the former.
	written       int64
}

type extent struct{ rows, bytes int64 }

func (f *Files) write(s *core.Scope, to target) (_ *fileset.Set, err error) {
	r := &run{Files: f, scope: s, target: to, progress: newProgress(s, f.Progress == nil || *f.Progress)}
	if r.set, err = fileset.Begin(s.Context, f.spec); err != nil {
		return nil, err
	}
	defer r.close()
	if err := r.writeInput(); err != nil {
		return nil, err
	} else if err := r.set.Publish(); err != nil {
		return nil, err
	}
	store := func() error { return nil }
	if indexed, ok := to.(indexer); ok && r.written > 0 {
		if store, err = indexed.index(s, r.set.Paths()); err != nil {
			return nil, err
		}
	} else if r.written == 0 && f.spec.World == 1 {
		s.Notices.Warn(fmt.Sprintf("%s: the dataset is empty, so %s has no files.", s.Node.Name, f.spec.Folder))
	}
	if err := r.set.Finish(store); err != nil {
		return nil, err
	}
	r.progress.finish(r.written, len(r.set.Files))
	return r.set, nil
}

func (r *run) close() {
	core.ReleaseAll(r.pending)
	if r.part != nil {
		r.part.Discard()
	}
	r.set.Close()
}

func (r *run) writeInput() error {
	s := *r.scope
	corruption := s.WatchCorruption()
	input, err := ops.OpenAhead(&s, nil)
	if err != nil {
		return err
	}
	defer input.Close()
	for {
		c, err := input.Next()
		ended := errors.Is(err, io.EOF)
		if err == nil {
			err = r.add(c)
			r.progress.advance(c.Len(), r.written+r.block.rows, len(r.set.Files))
			c.Release()
		}
		switch {
		case s.Context.Err() != nil:
			return context.Cause(s.Context)
		case err != nil && !ended:
			return err
		case corruption.File() != "":
			return core.Errorf(core.DataError, "%s: records of %s were read before it proved damaged, and may be wrong. "+
				"Replace that file or leave it out, and write again with overwrite=True.", s.Node.Name, corruption.File())
		case ended:
			return r.endFile()
		}
	}
}

// add borrows a chunk.
func (r *run) add(c *core.Chunk) error {
	if c.Fault != nil {
		return c.Fault
	}
	examples, err := r.examplesOf(c)
	if err != nil {
		return err
	}
	defer examples.Release()
	for from := 0; from < examples.Len() && err == nil; {
		size := func(n int) extent {
			return extent{int64(n), int64(examples.Data.SizeOf(from, from+n)) + leastRowBytes*int64(n)}
		}
		n := 1 + sort.Search(examples.Len()-from-1, func(i int) bool { return r.fillsBlock(size(i+1)) || r.fillsFile(size(i+1)) })
		r.pending = append(r.pending, examples.Slice(from, from+n))
		more := size(n)
		r.block, r.inFile, from = r.block.plus(more), r.inFile.plus(more), from+n
		if r.fillsFile(extent{}) {
			err = r.endFile()
		} else if r.fillsBlock(extent{}) {
			err = r.writeBlock()
		}
	}
	return err
}

func (e extent) plus(more extent) extent { return extent{e.rows + more.rows, e.bytes + more.bytes} }

func (r *run) fillsBlock(more extent) bool {
	return r.block.rows+more.rows >= blockRows || r.block.bytes+more.bytes >= blockBytes
}

func (r *run) fillsFile(more extent) bool {
	if r.RowsPerFile != nil {
		return r.inFile.rows+more.rows >= *r.RowsPerFile
	}
	return r.inFile.bytes+more.bytes >= fileBytes
}

// examplesOf returns what is to be written of a chunk, with a row for each example.
func (r *run) examplesOf(c *core.Chunk) (*core.Chunk, error) {
	s, rows := r.scope, c.Data.Retain()
	defer func() { rows.Release() }()
	var err error
	replace := func(other column.Column) {
		rows.Release()
		rows = other
	}
	for depth := c.Depth; depth > 1 && err == nil; depth-- {
		var members column.Column
		members, _, err = column.Unstack(s.Memory, &rows)
		replace(members)
	}
	if err == nil && r.format == nil {
		if r.format, err = r.target.format(s, rows.Type); err != nil {
			return nil, core.Errorf(core.PlanError, "%s: %s.", s.Node.Name, err)
		}
		r.example = rows.Type
	} else if err == nil && rows.Type != r.example {
		var converted column.Column
		converted, err = column.Convert(s.Memory, &rows, r.example)
		replace(converted)
	}
	if err != nil {
		return nil, s.Blame(c.Tag(0).Origin, fmt.Sprintf("%s: %s", s.Node.Name, err))
	}
	kept := &rows
	if one, ok := r.target.(selector); ok {
		kept = one.selected(&rows)
	}
	return &core.Chunk{Data: kept.Retain(), Tags: c.Tags.Retain(), Mark: core.Counting(0)}, nil
}

func (r *run) writeBlock() (err error) {
	if len(r.pending) == 0 {
		return nil
	}
	if r.file == nil {
		if r.part, err = r.set.Create(); err != nil {
			return err
		} else if r.file, err = r.format.Create(r.part.Writers, r.written); err != nil {
			return err
		}
	}
	rows := r.joinPending()
	defer rows.Release()
	s, working := r.scope, r.format.WorkingBytes(&rows)
	if working > max(s.MemoryLimit, 128*blockBytes) {
		return core.Errorf(core.MemoryError, "%s: writing an element takes %s, over the memory limit of %s. Raise memory_limit, or store "+
			"large arrays with write_webdataset.", s.Node.Name, tune.FormatBytes(working), tune.FormatBytes(s.MemoryLimit))
	}
	s.Memory.Charge(working)
	defer s.Memory.Charge(-working)
	if err := r.file.Write(&rows); err != nil {
		return r.blame(err)
	}
	core.ReleaseAll(r.pending)
	r.written, r.pending, r.block = r.written+r.block.rows, r.pending[:0], extent{}
	return nil
}

func (r *run) joinPending() column.Column {
	if len(r.pending) == 1 {
		return r.pending[0].Data.Retain()
	}
	parts := make([]*column.Column, len(r.pending))
	for i, c := range r.pending {
		parts[i] = &c.Data
	}
	return column.Concat(r.scope.Memory, parts)
}

// blame names the record behind a row of the block that cannot be written.
func (r *run) blame(err error) error {
	if bad := (*column.RowError)(nil); errors.As(err, &bad) {
		row := bad.Row
		for _, c := range r.pending {
			if row < c.Len() {
				return r.scope.Blame(c.Tag(row).Origin, fmt.Sprintf("%s: %s", r.scope.Node.Name, bad))
			}
			row -= c.Len()
		}
	}
	return err
}

func (r *run) endFile() error {
	if err := r.writeBlock(); err != nil || r.file == nil {
		return err
	} else if err := r.file.Close(); err != nil {
		return err
	}
	part, records := r.part, r.inFile.rows
	r.part, r.file, r.inFile = nil, nil, extent{}
	return r.set.Add(part, records)
}
