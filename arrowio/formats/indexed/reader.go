package indexed

import (
	"fmt"
	"io"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// DefaultLimit is max_record_bytes where none is given.
const DefaultLimit = int(storage.DefaultLimit)

// TooLarge returns the error for something that needs more bytes than the limit.
func TooLarge(what string, limit int) error {
	return fmt.Errorf("%s needs more than %d bytes. If that is right, raise max_record_bytes", what, limit)
}

var errOutside = formats.Damaged("a row lies outside its buffer")

// A Reader copies rows out of regions, within a budget. One goroutine uses it, and then closes it.
type Reader struct {
	Memory  *mem.Account
	Claimer mem.Claimer // Is asked for the memory of a CompressedPart.

	files       *Files
	limit, left int
	file        *storage.File
	open        *openFile
	scratch     mem.Buffer
	pending     []pendingRead
}

// A pendingRead is some bytes of the current file that are yet to be read.
type pendingRead struct{ at, size int }

// NewReader returns a reader whose budget for each attempt at some rows is limit bytes.
func NewReader(a *mem.Account, files *Files, limit int) *Reader {
	return &Reader{Memory: a, Claimer: formats.Unlimited{}, files: files, limit: limit, left: limit}
}

// Close frees what the reader holds.
func (r *Reader) Close() {
	r.leaveFile()
	r.scratch.Release()
}

func (r *Reader) leaveFile() {
	if r.open != nil {
		r.files.release(r.open)
	}
	r.file, r.open = nil, nil
}

// Charge takes n times size bytes from the budget. It comes before any allocation that a file sizes.
func (r *Reader) Charge(n, size int) error {
	if n < 0 || size > 0 && n > r.left/size {
		return TooLarge("the record", r.limit)
	}
	r.left -= n * size
	if r.files == nil {
		return nil // The rows are in memory already.
	}
	return r.Memory.CheckRecordSize("the record", int64(r.limit-r.left))
}

// Refund gives back bytes that were charged, and are no longer held.
func (r *Reader) Refund(size int) { r.left += size }

// ReadAt fills p from the start of a region.
func (r *Reader) ReadAt(p []byte, g Region) error {
	switch {
	case len(p) > g.size:
		return errOutside
	case len(p) == 0:
		return nil
	case g.memory != nil:
		copy(p, g.bytes())
		return nil
	}
	return r.pread(p, g.file, g.at)
}

// CopyTo writes all of a region to w, a part at a time.
func (r *Reader) CopyTo(w io.Writer, g Region) error {
	size := scratchBytes
	if g.file != nil && g.file.Remote() {
		size = 4 * requestSize
	}
	buffer := r.Memory.Alloc(min(size, g.size))
	defer buffer.Release()
	for g.size > 0 {
		part := buffer.Bytes[:min(size, g.size)]
		if err := r.ReadAt(part, g); err != nil {
			return err
		} else if _, err := w.Write(part); err != nil {
			return err
		}
		g = g.Skip(len(part))
	}
	return nil
}

func (r *Reader) enter(file *storage.File) (err error) {
	if file != r.file {
		r.leaveFile()
		if r.open, err = r.files.acquire(file); err == nil {
			r.file = file
		}
	}
	return err
}

func (r *Reader) pread(p []byte, file *storage.File, at int) error {
	if err := r.enter(file); err != nil {
		return err
	}
	return r.open.ReadAlone(p, int64(at))
}

// Gather returns the runs one after another. Each source is a region of rows of width bytes.
func (r *Reader) Gather(sources []Region, runs []Run, width int) (mem.Buffer, error) {
	if width == 0 {
		return r.Memory.Alloc(0), nil
	}
	rows, held, inMemory := 0, make([]int, len(sources)), true
	for i := range sources {
		held[i], inMemory = sources[i].size/width, inMemory && sources[i].file == nil
	}
	for _, run := range runs {
		if rows += run.Len(); run.To > held[run.Source] {
			return mem.Buffer{}, errOutside
		}
	}
	if err := r.Charge(rows, width); err != nil {
		return mem.Buffer{}, err
	}
	if len(runs) == 1 {
		if g := sources[runs[0].Source]; g.memory != nil && g.memory.pooled {
			return g.memory.Slice(g.at+runs[0].From*width, g.at+runs[0].To*width), nil
		}
	}
	out := r.Memory.Alloc(rows * width)
	if inMemory && rows < 2*len(runs) && gatherNarrow(out, sources, runs, width) {
		return out, nil
	}
	if err := r.copyRuns(out.Bytes, sources, runs, width); err != nil {
		out.Release()
		return mem.Buffer{}, err
	}
	return out, nil
}

// gatherNarrow copies single values in a loop that is tight enough for cache misses to overlap.
func gatherNarrow(out mem.Buffer, sources []Region, runs []Run, width int) bool {
	switch width {
	case 1:
		gatherValues[uint8](out, sources, runs)
	case 2:
		gatherValues[uint16](out, sources, runs)
	case 4:
		gatherValues[uint32](out, sources, runs)
	case 8:
		gatherValues[uint64](out, sources, runs)
	default:
		return false
	}
	return true
}

func gatherValues[T any](dst mem.Buffer, sources []Region, runs []Run) {
	views := make([][]T, len(sources))
	for i := range sources {
		if sources[i].size > 0 {
			views[i] = mem.View[T](mem.Borrow(sources[i].bytes()))
		}
	}
	out, next := mem.View[T](dst), 0
	for _, run := range runs {
		if out[next] = views[run.Source][run.From]; run.Len() > 1 {
			copy(out[next:], views[run.Source][run.From:run.To])
		}
		next += run.Len()
	}
}

const (
	// A system call costs about as much as copying this many bytes, so smaller gaps are read through.
	maxGapBytes = 4 << 10
	// scratchBytes fits the CPU's second-level cache.
	scratchBytes = 128 << 10
)

func (r *Reader) copyRuns(dst []byte, sources []Region, runs []Run, width int) (err error) {
	if r.files != nil && r.files.remote {
		return r.requestRuns(dst, sources, runs, width)
	}
	dst, runs = r.copyMapped(dst, sources, runs, width)
	var file *storage.File
	var end int
	r.pending = r.pending[:0]
	for _, run := range runs {
		g := &sources[run.Source]
		at, size := g.at+run.From*width, run.Len()*width
		if n := len(r.pending); n > 0 && (g.file != file || at < r.pending[0].at || at > end+maxGapBytes ||
			size > maxGapBytes || max(end, at+size)-r.pending[0].at > scratchBytes) {
			if dst, err = r.flush(dst, file, end); err != nil {
				return err
			}
			end = 0
		}
		if g.memory != nil {
			dst = dst[copy(dst, g.memory.Bytes[at:at+size]):]
		} else {
			file, end, r.pending = g.file, max(end, at+size), append(r.pending, pendingRead{at, size})
		}
	}
	_, err = r.flush(dst, file, end)
	return err
}

// flush makes the pending reads with one call, and returns the rest of dst.
func (r *Reader) flush(dst []byte, file *storage.File, end int) ([]byte, error) {
	pending := r.pending
	switch r.pending = pending[:0]; len(pending) {
	case 0:
		return dst, nil
	case 1:
		return dst[pending[0].size:], r.pread(dst[:pending[0].size], file, pending[0].at)
	}
	if !r.scratch.Present() {
		r.scratch = r.Memory.Alloc(scratchBytes)
	}
	start := pending[0].at
	span := r.scratch.Bytes[:end-start]
	err := r.pread(span, file, start)
	for _, p := range pending {
		switch from := span[p.at-start:]; p.size {
		case 4:
			*(*[4]byte)(dst) = [4]byte(from)
		case 8:
			*(*[8]byte)(dst) = [8]byte(from)
		default:
			copy(dst, from[:p.size])
		}
		dst = dst[p.size:]
	}
	return dst, err
}
