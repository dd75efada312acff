package counts

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
)

var errBroken = errors.New("broken")

// scripted is a format of blocks of two records, each scan of which ends as its script says.
type scripted struct {
	formats.Format
	scans []scriptedScan
}

type scriptedScan struct {
	blocks, next int64
	end          error
}

func (f *scripted) Scan(context.Context, *mem.Account, storage.File, formats.Checkpoint) (formats.Scanner, error) {
	scan := &f.scans[0]
	f.scans = f.scans[1:]
	return scan, nil
}

func (s *scriptedScan) Next() (formats.Block, error) {
	if s.next++; s.next > s.blocks {
		return nil, s.end
	}
	return pair{offset: 100 * (s.next - 1)}, nil
}

func (*scriptedScan) Close() {}

type pair struct {
	formats.Block
	offset int64
}

func (p pair) Start() formats.Checkpoint { return formats.Checkpoint{p.offset} }
func (pair) Records() int                { return 2 }
func (pair) Release()                    {}

func countOf(t *testing.T, most int, scans ...scriptedScan) (*Counts, error) {
	t.Helper()
	return count(t.Context(), new(mem.Account), &scripted{scans: scans}, storage.File{}, most, watcher{})
}

func TestOnlyAFailureThatRecursInItsPlaceIsCounted(t *testing.T) {
	early, late, sound := scriptedScan{blocks: 1, end: errBroken}, scriptedScan{blocks: 3, end: errBroken}, scriptedScan{blocks: 5, end: io.EOF}

	damaged, err := countOf(t, 9, late, late)
	require.NoError(t, err)
	assert.EqualValues(t, 7, damaged.Records)
	assert.Equal(t, errBroken, damaged.Damage)

	recovered, err := countOf(t, 9, late, sound)
	require.NoError(t, err)
	assert.EqualValues(t, 10, recovered.Records)
	assert.NoError(t, recovered.Damage)

	_, err = countOf(t, 9, late, early)
	assert.Equal(t, errBroken, err)

	for _, systemErr := range []error{syscall.EIO, &objectstore.Error{}} {
		_, err = countOf(t, 9, scriptedScan{blocks: 1, end: systemErr})
		assert.True(t, errors.Is(err, systemErr))
	}
}

func TestThinnedStartsStillEncloseEveryRecord(t *testing.T) {
	counts, err := countOf(t, 4, scriptedScan{blocks: 12, end: io.EOF})
	require.NoError(t, err)
	require.Equal(t, [][]int64{{6, 300}, {12, 600}, {18, 900}}, counts.Starts)
	for record, want := range map[int64][2]formats.Checkpoint{5: {nil, {300}}, 6: {{300}, {300}}, 13: {{600}, {900}}, 19: {{900}, nil}} {
		first, from := counts.Before(record)
		assert.Equal(t, record/6*6, first)
		assert.Equal(t, want, [2]formats.Checkpoint{from, counts.Beyond(record)})
	}
}
