package text

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

const (
	firstSampleBytes = 1<<20 - 2*Padding
	laterSampleBytes = 128 << 10
	laterSamples     = 8

	// The sample is taken before memory_limit is known, so a longer record needs the user's word.
	maxSampledRecord = 64 << 20
)

// Sample shows a format the text from which it settles its types: the start of the first file that
// has records, and less of several files spread over the rest.
//
// begin passes over what precedes a file's records. observe reports whether the pieces so far, of
// all files, have held a record. A fault is left for the run to meet, in its place among the
// records, unless it leaves nothing to go by, or is an outage, which would make the types a matter of luck.
func (o Options) Sample(files []storage.File, begin func(storage.File, *Input) error, observe func(*Piece) bool) error {
	var account mem.Account
	// The buffer of a very long record replaces the idle blocks that earlier runs have left, and does not add to them.
	account.PoolLimit = func() int64 {
		if account.Used() > maxSampledRecord/8 {
			return 0
		}
		return math.MaxInt64
	}
	var found bool
	sampleFile := func(file storage.File, size int) error {
		in, err := o.OpenForTypes(context.Background(), &account, file)
		if err != nil {
			return err
		}
		defer in.Close()
		if err := begin(file, in); err != nil {
			return err
		}
		for seen := 0; seen < size/2; {
			piece, err := in.next(size)
			if err != nil {
				return err
			}
			seen += len(piece.Data)
			found = observe(piece)
			piece.Release()
		}
		return nil
	}
	for ; len(files) > 0 && !found; files = files[1:] {
		if err := sampleFile(files[0], firstSampleBytes); storage.IsOutage(err) || err != nil && !errors.Is(err, io.EOF) && !found {
			return fmt.Errorf("%s: %w", files[0].Path, err)
		}
	}
	count := min(len(files), laterSamples)
	for i := range count {
		file := files[(i+1)*len(files)/count-1]
		if err := sampleFile(file, laterSampleBytes); storage.IsOutage(err) {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

// Named returns a test for the files of a folder that have one of the extensions, compressed or not.
func Named(extensions ...string) func(name string) bool {
	return func(name string) bool {
		name = strings.ToLower(name)
		if last := path.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}, last) {
			name = strings.TrimSuffix(name, last)
		}
		return slices.Contains(extensions, path.Ext(name)) || strings.HasPrefix(name, "part-") && path.Ext(name) == ""
	}
}
