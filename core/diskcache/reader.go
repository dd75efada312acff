package diskcache

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/core"
)

// A Damage says which segment could not be read.
type Damage struct {
	Segment int
	Cause   error
}

var errChecksum = errors.New("a checksum does not match")

// A Reader fetches the elements of some segments by number. It is safe for concurrent use.
type Reader struct {
	Masks *column.Type // Marks masks that the segments do not. It may be set before the first Fetch.

	scope    *core.Scope
	folder   string
	location func(id string) core.Location
	segments []*openSegment
	ends     []int64
	bytes    int64

	irregular atomic.Bool // An assembly has refused some of its rows.
}

type openSegment struct {
	*Segment
	loading sync.Once
	err     error

	index
	record  *column.Type
	blocks  []ipc.Block
	rowEnds []int
	origins map[core.Origin]core.Origin // The run's place for each stored one.
}

// NewReader returns a reader that stops when s ends. place stands in for a place that the run lacks.
func (e *Entry) NewReader(s *core.Scope, segments []*Segment, location func(id string) core.Location) *Reader {
	mem.SpaceOutCollections()
	r := &Reader{scope: s, folder: e.Folder, location: location}
	for _, segment := range segments {
		r.segments, r.ends = append(r.segments, &openSegment{Segment: segment}), append(r.ends, r.Len()+segment.Elements)
		r.bytes += segment.Plain
	}
	return r
}

// Len returns the number of elements.
func (r *Reader) Len() int64 {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

// RowBytes returns the mean size of an element.
func (r *Reader) RowBytes() int { return int(r.bytes / max(r.Len(), 1)) }

// Sweep returns how many elements a shuffle should fetch at once, so that they share record batches.
func (r *Reader) Sweep() int {
	if 2*r.RowBytes() > blockBytes {
		return 0
	}
	bytes := min(32<<20, r.scope.MemoryLimit/int64(8*(r.scope.Threads+1)))
	return min(int(bytes)/(r.RowBytes()+32), 1<<19)
}

// open returns the segment's bytes, and what closes them.
func (r *Reader) open(g *openSegment) (io.ReaderAt, func(), error) {
	if g.scratch != nil {
		return io.NewSectionReader(g.scratch, g.base, g.Bytes), func() {}, nil
	}
	file, err := storage.Open(r.scope.Context, storage.File{Path: filepath.Join(r.folder, g.File), Size: g.Bytes})
	if err != nil {
		return nil, nil, errors.New("it is missing, cannot be opened, or has changed in size")
	}
	return file, file.Close, nil
}

func (r *Reader) verified(file io.ReaderAt, block ipc.Block, sum uint32) (mem.Buffer, error) {
	data := r.scope.Memory.Alloc(block.Size)
	_, err := file.ReadAt(data.Bytes, int64(block.At))
	if err == nil && checksum(data.Bytes) != sum {
		err = errChecksum
	}
	if err != nil {
		data.Release()
	}
	return data, err
}

func (r *Reader) load(g *openSegment, file io.ReaderAt) error {
	tail, err := r.verified(file, ipc.Block{At: int(g.Bytes - g.Footer), Size: int(g.Footer)}, g.Checksum)
	if err != nil {
		return err
	}
	defer tail.Release()
	var text string
	if g.blocks, text, err = ipc.ReadFooter(tail.Bytes); err == nil {
		err = json.Unmarshal([]byte(text), &g.index)
	}
	rows := 0
	for _, n := range g.Rows {
		rows += n
		g.rowEnds = append(g.rowEnds, rows)
	}
	if err != nil || g.Type.Type == nil || len(g.Rows) != len(g.blocks) || len(g.Checksums) != len(g.blocks) ||
		int64(rows+len(g.index.Failures)) != g.Elements {
		return errors.New("its footer is malformed")
	}
	g.Type.Type = g.Type.Type.WithMasksOf(r.scope.Node.Element).WithMasksOf(r.Masks) // A segment need not mark its masks.
	g.record, g.origins = g.recordType(), map[core.Origin]core.Origin{}
	for number, id := range g.Places {
		g.origins[core.Origin(number)] = r.scope.Locations.Add(r.location(id))
	}
	return nil
}

// renumber takes each step-th of origins, beginning with the first.
func (g *openSegment) renumber(origins []core.Origin, step int) {
	stored, place := ^core.Origin(0), core.Origin(0)
	for i := 0; i < len(origins); i += step {
		if origins[i]>>recordBits != stored {
			stored, place = origins[i]>>recordBits, g.origins[origins[i]>>recordBits]
		}
		origins[i] = place.Record(int64(origins[i]))
	}
}
