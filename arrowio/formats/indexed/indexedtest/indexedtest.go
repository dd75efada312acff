// Package indexedtest reads any bytes as a file of an indexed format, for fuzz targets.
package indexedtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Limit is a max_record_bytes that keeps each run quick.
const Limit = 1 << 18

// A file of a few bytes can honestly hold 2^40 nulls, so reading stops after this many records.
const maxRecords = 500

// records keeps each row's value, or false for a failure.
type records struct {
	t      testing.TB
	typ    *column.Type
	stop   context.CancelFunc
	values []any
}

func (r *records) Rows(c column.Column) {
	defer c.Release()
	require.Same(r.t, r.typ, c.Type)
	head := c.Slice(0, min(c.Len, maxRecords))
	defer head.Release()
	r.add(columntest.Values(&head)...)
}

func (r *records) Fail(err error) {
	require.NotContains(r.t, err.Error(), "internal error")
	r.add(false)
}

func (r *records) add(values ...any) {
	if r.values = append(r.values, values...); len(r.values) >= maxRecords {
		r.stop()
	}
}

// An Opener is a format under test.
type Opener func([]storage.File) (*indexed.Catalog, error)

func write(t testing.TB, folder string, data []byte) []storage.File {
	path := filepath.Join(folder, "data")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return []storage.File{{Path: path, Name: "data", Size: int64(len(data))}}
}

// Fuzz checks that any file gives rows or errors, the same backwards by index, and leaks no memory.
func Fuzz(f *testing.F, open Opener, seeds ...[]byte) {
	folder := f.TempDir()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { check(t, open, write(t, folder, data)) })
}

// Damage checks that each seed reads without an error, and then as Fuzz does with each of its
// bytes changed in turn.
func Damage(t *testing.T, open Opener, seeds ...[]byte) {
	for i, seed := range seeds {
		t.Run(fmt.Sprint("seed ", i), func(t *testing.T) {
			t.Parallel()
			damageEachByte(t, open, seed, rand.New(rand.NewPCG(1, uint64(i))))
		})
	}
}

func damageEachByte(t *testing.T, open Opener, seed []byte, random *rand.Rand) {
	files := write(t, t.TempDir(), seed)
	catalog, err := open(files)
	require.NoError(t, err)
	var count formattest.Discard
	formattest.Scan(t, catalog, files[0], nil, &count, nil)
	require.True(t, count.Good > 0 && count.Bad == 0, "the seed gave %+v", count)

	file, err := os.OpenFile(files[0].Path, os.O_WRONLY, 0)
	require.NoError(t, err)
	for at := range seed {
		damaged := slices.Clone(seed)
		damaged[at] ^= []byte{1, 4, 0x7f, 0x80, 0xff}[random.IntN(5)]
		_, err = file.WriteAt(damaged, 0)
		require.NoError(t, err)
		check(t, open, files)
	}
	require.NoError(t, file.Close())
}
func check(t *testing.T, open Opener, files []storage.File) {
	if catalog, err := open(files); err != nil {
		require.NotContains(t, err.Error(), "internal error")
	} else {
		for _, err := range catalog.Damage {
			require.NotContains(t, err.Error(), "internal error")
		}
		read(t, catalog, files[0])
	}
}

func read(t *testing.T, catalog *indexed.Catalog, file storage.File) {
	var account mem.Account
	defer func() { require.Zero(t, account.Used(), "bytes left in use") }()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	forwards := &records{t: t, typ: catalog.Type(), stop: stop}
	scanner, err := catalog.Scan(ctx, &account, file, nil)
	if err != nil {
		return
	}
	defer scanner.Close()
	for block, err := scanner.Next(); err == nil; block, err = scanner.Next() {
		block.Decode(forwards)
		if block.Release(); ctx.Err() != nil {
			return
		}
	}
	if catalog.Compressed {
		return
	}
	rows := make([]int64, catalog.Rows)
	for i := range rows {
		rows[i] = catalog.Rows - 1 - int64(i)
	}
	files := catalog.Files(ctx)
	defer files.Close()
	r := indexed.NewReader(&account, files, Limit)
	defer r.Close()
	backwards := &records{t: t, typ: catalog.Type(), stop: stop}
	catalog.Table.Fetch(r, rows, backwards)
	slices.Reverse(backwards.values)
	require.Len(t, backwards.values, len(forwards.values))
	for i, value := range forwards.values {
		// Damage that is met only on the way to another row may fail a row in one order alone.
		if value != false && backwards.values[i] != false {
			require.Equal(t, value, backwards.values[i])
		}
	}
}
