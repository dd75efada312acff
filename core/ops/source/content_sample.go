package source

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/core/ops"
)

// Saved states depend on which rows this file samples.

const sampledRuns = 256

// eachSampledRun calls f for evenly spaced runs of rows that come to about so many bytes, or to all the rows.
func eachSampledRun(rows int64, rowBytes, bytes int, f func(first int64, n int)) {
	wanted := max(bytes/max(rowBytes, 1), 1)
	runs := min(sampledRuns, wanted)
	n := int64(wanted / runs)
	if int64(wanted) >= rows {
		for first := int64(0); first < rows; first += n {
			f(first, int(min(n, rows-first)))
		}
		return
	}
	for i := range runs {
		f(storage.Spaced(i, runs, rows-n), int(n))
	}
}

// Sample implements core.Sampler. Each array has its own share, so small labels beside large images are covered whole.
func (t *Slices) Sample(bytes int) uint32 {
	sums := column.Checksums{}
	var add func(path string, c *column.Column, bytes int)
	add = func(path string, c *column.Column, bytes int) {
		if c.Type.Kind == column.Struct {
			for i, field := range c.Type.Fields {
				add(path+"/"+field.Name, &c.Children[i], bytes/len(c.Children))
			}
			return
		}
		eachSampledRun(int64(c.Len), c.Size()/max(c.Len, 1), bytes, func(first int64, n int) {
			if strided := t.Strided[c]; strided != nil {
				rows := strided.Gather(new(mem.Account), ops.Consecutive(first, n))
				defer rows.Release()
				sums.AddRows(path, &rows, 0, n)
			} else {
				sums.AddRows(path, c, int(first), int(first)+n)
			}
		})
	}
	add("", &t.Rows, bytes)
	return sums.Total()
}

// Sample implements core.Sampler.
func (t *ArrowTable) Sample(bytes int) uint32 {
	sums, reader := column.Checksums{}, indexed.NewReader(new(mem.Account), nil, mostTableBytes)
	defer reader.Close()
	eachSampledRun(t.table.Len(), t.sampledRowBytes(reader), bytes, func(first int64, n int) {
		t.table.Fetch(reader, ops.Consecutive(first, n), visitingSink(sums.Add))
	})
	return sums.Total()
}

// sampledRowBytes measures a few rows. What a table reports of itself depends on how its batches were cut.
func (t *ArrowTable) sampledRowBytes(reader *indexed.Reader) (bytes int) {
	const measured = 8
	if t.table.Len() == 0 {
		return 0
	}
	for i := range measured {
		sums := column.Checksums{}
		t.table.Fetch(reader, []int64{storage.Spaced(i, measured, t.table.Len()-1)}, visitingSink(sums.Add))
		bytes += sums.Bytes()
	}
	return bytes / measured
}

// A visitingSink lends rows to a function, and passes over those that fail.
type visitingSink func(*column.Column)

func (visit visitingSink) Rows(rows column.Column) {
	defer rows.Release()
	visit(&rows)
}

func (visitingSink) Fail(error) {}
