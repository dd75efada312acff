package diskcache

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc"
	"headrace/core"
)

// A record batch is what one checksum covers, so a shuffle reads a whole one for each element.
// It is about this large, and larger where its columns would otherwise be mostly metadata.
const blockBytes, columnBytes = 64 << 10, 2 << 10

// A Writer makes one segment. It ends with Seal or with Discard.
type Writer struct {
	Segment
	entry    *Entry
	run      *core.Run
	compress bool

	file   *os.File
	out    summed
	arrow  *ipc.Writer // nil until an element has given the type.
	record *column.Type
	index  index
	target int // The size of a record batch.

	pending      []*column.Column
	pendingBytes int
}

// summed keeps the checksum of what has been written since sum was cleared.
type summed struct {
	*bufio.Writer
	sum uint32
}

func (s *summed) Write(p []byte) (int, error) {
	s.sum = crc32.Update(s.sum, castagnoli, p)
	return s.Writer.Write(p)
}

// NewWriter begins the segment whose first element has a number. Unless it is to be published, it
// lasts only as long as this handle on the entry.
func (e *Entry) NewWriter(run *core.Run, first int64, compress, published bool) (_ *Writer, err error) {
	w := &Writer{entry: e, run: run, compress: compress, index: index{Places: map[int]string{}}}
	if published || e.scratch == nil {
		if w.file, err = createOwn(e.Folder, fmt.Sprintf("%012d", first), ".arrow"); err != nil {
			return nil, explained(e.root, err)
		}
	}
	if published {
		w.File = filepath.Base(w.file.Name())
	} else {
		if e.scratch == nil {
			e.scratch = w.file
			_ = os.Remove(w.file.Name())
		}
		w.file, w.scratch, w.base = e.scratch, e.scratch, e.scratchSize
	}
	w.out.Writer = bufio.NewWriterSize(io.NewOffsetWriter(w.file, w.base), 1<<20)
	return w, nil
}

// Fits reports whether c's elements can join this segment.
func (w *Writer) Fits(c *core.Chunk) bool {
	if c.Fault != nil || w.arrow == nil {
		return true
	}
	return c.Data.Type == w.index.Type.Type && c.Depth == w.index.Depth && (w.index.Packed || c.Tags.Type == tagType)
}

func (w *Writer) begin(t *column.Type, depth int) {
	w.index.Type.Type, w.index.Depth = t, depth
	w.record = w.index.recordType()
	w.arrow, w.target = ipc.NewWriter(&w.out, w.record, w.compress), max(blockBytes, columnBytes*len(t.Fields))
}

// Add borrows a chunk that Fits.
func (w *Writer) Add(c *core.Chunk) error {
	w.Keys = SumKeys(w.Keys, c)
	w.Elements += int64(c.Len())
	if f := c.Fault; f != nil {
		w.notePlaces([]core.Origin{c.Lead.Origin}, 1)
		w.index.Failures = append(w.index.Failures, failure{w.Elements - 1, f.Kind == core.FunctionError, f.Message, c.Lead.Key, c.Lead.Origin})
		w.Failures, w.Tokens = w.Failures+1, append(w.Tokens, f.Token)
		return nil
	}
	if w.arrow == nil {
		w.index.Packed = c.Tags.Type != tagType
		w.begin(c.Data.Type, c.Depth)
	}
	rows := recordsOf(w.run.Memory, c, w.record, w.index.Packed)
	defer rows.Release()
	size := rows.Size()
	w.Plain += int64(size)
	for done, rowBytes := 0, size/rows.Len; done < rows.Len; {
		n := min(max((w.target-w.pendingBytes)/rowBytes, 1), rows.Len-done)
		part := rows.Slice(done, done+n)
		w.pending, w.pendingBytes, done = append(w.pending, &part), w.pendingBytes+part.Size(), done+n
		if w.pendingBytes+rowBytes > w.target {
			w.flush()
		}
	}
	return explained(w.entry.root, w.arrow.Err())
}

// SumKeys continues the checksum of Segment.Keys over c's elements.
func SumKeys(sum uint32, c *core.Chunk) uint32 {
	keys := make([]byte, 0, 8*c.Len())
	for i := range c.Len() {
		keys = binary.LittleEndian.AppendUint64(keys, c.Tag(i).Key)
	}
	return crc32.Update(sum, castagnoli, keys)
}

func (w *Writer) notePlaces(origins []core.Origin, step int) {
	locations, last := w.run.Locations.List(), -1
	for i := 0; i < len(origins); i += step {
		if number := int(origins[i] >> recordBits); number != last {
			w.index.Places[number], last = locations[number].ID, number
		}
	}
}

func (w *Writer) flush() {
	if len(w.pending) == 0 {
		return
	}
	rows := column.Concat(w.run.Memory, w.pending)
	defer rows.Release()
	w.dropPending()
	for i := 1; i < len(rows.Children); i++ {
		rows.Children[i] = column.Own(w.run.Memory, rows.Children[i])
		eachOrigins(&rows.Children[i], w.notePlaces)
	}
	w.out.sum = 0
	w.arrow.Write(&rows)
	w.index.Rows, w.index.Checksums = append(w.index.Rows, rows.Len), append(w.index.Checksums, w.out.sum)
}

func (w *Writer) dropPending() {
	for _, part := range w.pending {
		part.Release()
	}
	w.pending, w.pendingBytes = nil, 0
}

// Seal completes the file. at is the input's position after the last element.
func (w *Writer) Seal(at *core.Position) (*Segment, error) {
	if w.arrow == nil {
		w.begin(column.StructOf(nil, true), 0)
	}
	w.flush()
	text, err := json.Marshal(&w.index)
	start := w.arrow.Size()
	w.out.sum = 0
	w.arrow.Finish(indexKey, string(text))
	w.Bytes, w.Footer, w.Checksum, w.Position = w.arrow.Size(), w.arrow.Size()-start, w.out.sum, at
	if err = cmp.Or(err, w.out.Flush()); w.scratch == nil {
		err = errors.Join(err, w.file.Close())
	} else {
		w.entry.scratchSize += w.Bytes
	}
	if err != nil {
		w.Discard()
		return nil, explained(w.entry.root, err)
	}
	segment := w.Segment
	return &segment, nil
}

// Discard deletes what has been written.
func (w *Writer) Discard() {
	if w.dropPending(); w.scratch == nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
