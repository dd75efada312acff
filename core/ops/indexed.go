package ops

import (
	"io"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// ReadByIndex streams an index. Its position is the count of elements so far, so every step that
// acts on row numbers has that position.
func ReadByIndex(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error) {
	var next int64
	if err := at.Read(&next); err != nil || next > index.Len {
		return nil, core.ErrPosition
	}
	rows := int64(FetchRows(index.Table, s.BatchRows))
	// A job is one batch only where that can fit, and is small in one of very many streams.
	rowBytes := int64(index.RowBytes + core.TagBytes)
	if most := s.StreamBytes(); rows*rowBytes > most {
		rows, index.Sweep = max(min(most/4, FetchBytes)/rowBytes, 1), 0
	} else if s.Streams > 1 {
		index.Sweep = min(index.Sweep, int(most/2/rowBytes))
	}
	work := s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		if next == index.Len {
			return nil, io.EOF
		}
		first, n := next, min(withSweep(index, rows), index.Len-next)
		next += n
		return func(emit core.Emit) error {
			places := Consecutive(first, int(n))
			if index.Locate != nil {
				index.Locate(places)
			}
			return fetchWithin(s, memory, index.Table, places, func(c *core.Chunk) {
				c.Mark = core.Counting(first)
				first += int64(c.Len())
				emit(c)
			})
		}, nil
	}, nil)
	if index.RemoteRows > 0 {
		work = OverNetwork(s, work, 1)
	}
	fetched := s.Start(work)
	if index.Load != nil {
		return index.Load(fetched), nil
	}
	return fetched, nil
}

// fetchWithin fetches rows once there is memory for them, in several parts if they are far larger than most.
func fetchWithin(s *core.Scope, memory *core.JobMemory, t core.Table, rows []int64, emit core.Emit) error {
	for {
		n, size := len(rows), len(rows)*t.RowBytes
		if t.SizeOf != nil {
			for n, size = 0, 0; n < len(rows) && (n == 0 || int64(size) < s.JobBytes()); n++ {
				size += t.SizeOf(rows[n])
			}
		}
		memory.Records = n
		if err := memory.Expect(size); err != nil {
			return err
		}
		if t.Fetch(rows[:n], emit); n == len(rows) {
			return nil
		}
		rows = rows[n:]
		memory.Yield()
	}
}

// withSweep lengthens a job by whole multiples, which keeps it in step with the batches.
func withSweep(index core.Index, rows int64) int64 {
	if index.Locate == nil {
		return rows
	}
	return rows * max(int64(index.Sweep)/rows, 1)
}

// Consecutive returns n numbers from first on.
func Consecutive(first int64, n int) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return numbers
}

// OpensByIndex reports whether a step that keeps its input's order fetches rows itself. After
// split_by_rank it streams, so that the split keeps a position that holds in any world.
func OpensByIndex(n *core.Node) bool { return n.Indexed && !n.Ranks.Elastic() }

// FusedIndex returns a step's index with the work that the next step has offered to add to it.
func FusedIndex(s *core.Scope, index core.Index) core.Index {
	if s.Hints.From != s.Node || s.Hints.Fetches == nil {
		return index
	}
	return s.Hints.Fetches(s, index)
}

// Numbers returns the table whose rows are start, start + step, and so on.
func Numbers(s *core.Scope, start, step int64) core.Table {
	records := NewTagger(s, "", ElementsOf("range"))
	return core.Table{RowBytes: 8, Fetch: func(rows []int64, emit core.Emit) {
		data := column.Make(s.Memory, column.Scalar(column.Int64), len(rows))
		values := mem.View[int64](data.Data)
		for i, row := range rows {
			values[i] = start + row*step
		}
		emit(records.Label(s, &core.Chunk{Data: data}, rows))
	}}
}
