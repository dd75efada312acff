// Package formattest reads files as the engine does, for the tests of formats.
package formattest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/DataDog/zstd"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Record is a row or a failure. A value is nil, an int64, a float32, a string (for bytes too),
// or a slice of values.
type Record struct {
	Values map[string]any
	Err    string
}

// Records is a Sink that keeps what it is given.
type Records []Record

// Rows implements formats.Sink.
func (r *Records) Rows(c column.Column) {
	defer c.Release()
	for row := range c.Len {
		values := make(map[string]any, len(c.Type.Fields))
		for i, f := range c.Type.Fields {
			values[f.Name] = valueAt(&c.Children[i], row)
		}
		*r = append(*r, Record{Values: values})
	}
}

// Fail implements formats.Sink.
func (r *Records) Fail(err error) { *r = append(*r, Record{Err: err.Error()}) }

// RequireEqual checks that r is want. It is several times quicker than require.Equal under the race
// detector, and shows only the first record that differs.
func (r Records) RequireEqual(t testing.TB, want Records, what string) {
	t.Helper()
	for i := range min(len(r), len(want)) {
		if r[i].Err != want[i].Err || !maps.EqualFunc(r[i].Values, want[i].Values, sameValue) {
			require.Equal(t, want[i], r[i], "record %d, %s", i, what)
		}
	}
	require.Equal(t, len(want), len(r), "the number of records, %s", what)
}

func sameValue(a, b any) bool {
	if items, isList := a.([]any); isList {
		others, isList := b.([]any)
		return isList && slices.EqualFunc(items, others, sameValue)
	}
	return a == b
}

func valueAt(c *column.Column, row int) any {
	if c.IsNull(row) {
		return nil
	}
	switch c.Type.Kind {
	case column.Int64:
		return mem.View[int64](c.Data)[row]
	case column.Float32:
		return mem.View[float32](c.Data)[row]
	case column.String, column.Bytes:
		return string(c.BytesAt(row))
	case column.List, column.Tensor:
		from, to := c.Span(row, row+1)
		items := make([]any, to-from)
		for i := range items {
			items[i] = valueAt(&c.Children[0], from+i)
		}
		return items
	}
	panic("formattest: no Go value for " + c.Type.String())
}

// Discard is a Sink that only counts, for benchmarks.
type Discard struct{ Good, Bad int }

// Rows implements formats.Sink.
func (d *Discard) Rows(c column.Column) {
	d.Good += c.Len
	c.Release()
}

// Fail implements formats.Sink.
func (d *Discard) Fail(error) { d.Bad++ }

// Write saves data in a new folder.
func Write(t testing.TB, name string, data []byte) storage.File {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return storage.File{Path: path, Name: name, Size: int64(len(data))}
}

// Encodings returns data as it is, and compressed in each way that every format reads.
func Encodings(t testing.TB, data []byte) map[string][]byte {
	var gzipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&gzipped, gzip.BestSpeed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	framed, err := zstd.CompressLevel(nil, data, 1)
	require.NoError(t, err)
	return map[string][]byte{"plain": data, "gzip": gzipped.Bytes(), "zstd": framed}
}

// Scan decodes a file from a checkpoint, and checks that no memory is left in use.
// It calls before, unless that is nil, ahead of each block.
func Scan(t testing.TB, f formats.Format, file storage.File, from formats.Checkpoint, out formats.Sink, before func(formats.Block)) {
	var account mem.Account
	defer func() { require.Zero(t, account.Used(), "bytes left in use") }()
	scanner, err := f.Scan(context.Background(), &account, file, from)
	if err != nil {
		out.Fail(err)
		return
	}
	defer scanner.Close()
	// Scanning stays a block ahead, which shows up a block that leans on the scanner's buffers.
	block, err := scanner.Next()
	for err == nil {
		current := block
		if block, err = scanner.Next(); before != nil {
			before(current)
		}
		current.Decode(out)
		current.Release()
	}
	if err != io.EOF {
		out.Fail(err)
	}
}

// Read returns a file's records and its number of blocks. It checks that each block's checkpoint
// gives the same records from there on and, as a stop, those before it.
func Read(t testing.TB, f formats.Format, file storage.File) (all Records, blocks int) {
	var starts []formats.Checkpoint
	var firsts []int
	Scan(t, f, file, nil, &all, func(b formats.Block) {
		starts, firsts = append(starts, b.Start()), append(firsts, len(all))
	})
	for i, start := range starts {
		var rest Records
		Scan(t, f, file, start, &rest, nil)
		rest.RequireEqual(t, all[firsts[i]:], fmt.Sprint("from checkpoint ", start))
	}
	if middle := len(starts) / 2; middle > 0 {
		short, before := &stopping{Format: f, at: starts[middle]}, Records{}
		Scan(t, short, file, nil, &before, nil)
		require.NoError(t, short.err)
		if short.told {
			before.RequireEqual(t, all[:firsts[middle]], fmt.Sprint("up to checkpoint ", short.at))
		}
	}
	return all, len(starts)
}

// A stopping format tells its scanner where to stop, if that is a formats.Stopper.
type stopping struct {
	formats.Format
	at   formats.Checkpoint
	told bool
	err  error // From opening the file.
}

func (s *stopping) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	scanner, err := s.Format.Scan(ctx, a, file, from)
	if stopper, ok := scanner.(formats.Stopper); ok {
		stopper.StopAt(s.at)
		s.told = true
	}
	s.err = err
	return scanner, err
}
