package localcopy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage/objectstore"
)

// A remote is an object that no server holds. Its bytes depend on its name and version.
type remote struct {
	*objectstore.Object
	data     []byte
	requests atomic.Int64
}

func newRemote(t *testing.T, name, version string, size int) *remote {
	o, err := objectstore.Parse("http://127.0.0.1/" + name)
	require.NoError(t, err)
	o.Size, o.Version = int64(size), version
	var seed [32]byte
	copy(seed[:], version+name)
	r := &remote{Object: o, data: make([]byte, size)}
	_, _ = rand.NewChaCha8(seed).Read(r.data)
	return r
}

// read checks a range, and returns how many requests it took.
func (r *remote) read(t *testing.T, f *Folder, from, to int) int {
	p, before, memory := make([]byte, to-from), r.requests.Load(), new(mem.Account)
	assert.NoError(t, f.Entry(r.Object).Read(t.Context(), memory, p, int64(from), func(_ context.Context, p []byte, offset int64) error {
		r.requests.Add(1)
		copy(p, r.data[offset:][:len(p)])
		return nil
	}))
	assert.True(t, bytes.Equal(r.data[from:to], p), "bytes %d to %d", from, to)
	assert.Zero(t, memory.Used())
	return int(r.requests.Load() - before)
}

func (r *remote) readAll(t *testing.T, f *Folder) int { return r.read(t, f, 0, len(r.data)) }

func quiet(t *testing.T, parent string, limit int64) *Folder {
	return New(parent, limit, func(problem string) { t.Error(problem) })
}

func taken(t *testing.T, f *Folder) (total int64) {
	require.NoError(t, filepath.Walk(f.path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += diskBytes(info)
		}
		return err
	}))
	return total
}

func TestWhatHasBeenReadIsServedInAnyRanges(t *testing.T) {
	f, r, random := quiet(t, t.TempDir(), 1<<30), newRemote(t, "a", "1", 2*pieceBytes+5001), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		from := random.IntN(len(r.data))
		to := min(from+1+random.IntN(1<<random.IntN(17)), len(r.data))
		require.LessOrEqual(t, r.read(t, f, from, to), 1)
		require.Zero(t, r.read(t, f, from+random.IntN(to-from), to))
	}
	assert.Less(t, taken(t, f), int64(4<<20))
	r.read(t, f, 1, len(r.data))
	before := f.Stats().ReadBytes
	assert.Zero(t, r.readAll(t, f))
	assert.Equal(t, r.Size, f.Stats().ReadBytes-before)
}

func TestWritersTogetherStayWithinTheLimitAndKeepWhatTheyHave(t *testing.T) {
	const limit = 1 << 20
	parent := t.TempDir()
	var writers sync.WaitGroup
	for n := range 6 {
		f, r := quiet(t, parent, limit), newRemote(t, fmt.Sprint(n/2), "1", 12<<20)
		writers.Go(func() {
			for at := n; at < len(r.data)-9000; at += 150_001 {
				r.read(t, f, at, at+9000)
			}
		})
	}
	writers.Wait()
	f := quiet(t, parent, limit)
	newRemote(t, "late", "1", limit).readAll(t, f)
	assert.True(t, f.Stats().Full)
	assert.LessOrEqual(t, taken(t, f), int64(limit))
	assert.Greater(t, taken(t, f), int64(limit*9/10))
}

func TestAnotherVersionTakesTheRoomOfTheOld(t *testing.T) {
	f, old := quiet(t, t.TempDir(), 300_000), newRemote(t, "a", "1", 200_000)
	old.readAll(t, f)
	newRemote(t, "b", "1", 200_000).readAll(t, f)
	require.True(t, f.Stats().Full)
	require.Zero(t, old.readAll(t, f))

	changed := newRemote(t, "a", "2", 200_000)
	const fits = 190_000 // A new entry is charged a little more than it turns out to take.
	assert.Equal(t, []int{1, 0}, []int{changed.readAll(t, f), changed.read(t, f, 0, fits)})

	// A job that listed the old version cannot download it, and so removes nothing.
	gone := errors.New("gone")
	assert.Equal(t, gone, f.Entry(old.Object).Read(t.Context(), new(mem.Account), make([]byte, 9), 0,
		func(context.Context, []byte, int64) error { return gone }))
	assert.Zero(t, changed.read(t, f, 0, fits))

	provisional := newRemote(t, "a", "2", 200_000)
	provisional.Provisional, provisional.data[0] = true, ^provisional.data[0]
	for _, r := range []*remote{provisional, newRemote(t, "a", "", 200_000)} {
		assert.Equal(t, []int{1, 1}, []int{r.readAll(t, f), r.readAll(t, f)})
		assert.False(t, f.Entry(r.Object).Exists())
	}
}

func TestDamageCostsOneDownload(t *testing.T) {
	f, r := quiet(t, t.TempDir(), 1<<20), newRemote(t, "a", "1", 50_000)
	r.readAll(t, f)
	path := f.Entry(r.Object).path
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, at := range []int{0, headerBytes, headerBytes + 9, BlockBytes, 30_000, len(good) - 1} {
		flipped := bytes.Clone(good)
		flipped[at]++
		for _, bad := range [][]byte{flipped, good[:at]} {
			require.NoError(t, os.WriteFile(path, bad, 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(f.path, "ledger"), bad, 0o600))
			require.Equal(t, []int{1, 0}, []int{r.readAll(t, f), r.readAll(t, f)}, "at %d", at)
		}
	}
}

func TestADiskThatFillsAtAnyWriteLosesNoRoom(t *testing.T) {
	r := newRemote(t, "a", "1", 100_000)
	for good := range 5 {
		parent, warnings, writes := t.TempDir(), 0, 0
		f := New(parent, 150_000, func(string) { warnings++ })
		f.writeAt = func(file *os.File, p []byte, offset int64) (int, error) {
			if writes++; writes > good {
				n, _ := file.WriteAt(p[:len(p)/2], offset)
				return n, syscall.ENOSPC
			}
			return file.WriteAt(p, offset)
		}
		assert.Equal(t, []int{1, 1, 1}, []int{r.readAll(t, f), r.readAll(t, f), warnings})
		f = quiet(t, parent, 150_000)
		assert.Equal(t, []int{1, 0}, []int{r.readAll(t, f), r.readAll(t, f)}, "after %d writes", good)
		assert.LessOrEqual(t, taken(t, f), int64(150_000))
	}
}

func TestALongWriteThatIsCutShortKeepsWhatCameBefore(t *testing.T) {
	r, f := newRemote(t, "a", "1", 2_000_000), New(t.TempDir(), 5_000_000, func(string) {})
	f.writeAt = func(file *os.File, p []byte, offset int64) (int, error) {
		if n := 1<<20 - offset; int64(len(p)) > n {
			written, _ := file.WriteAt(p[:max(n, 0)], offset)
			return written, syscall.ENOSPC
		}
		return file.WriteAt(p, offset)
	}
	assert.Equal(t, []int{1, 0}, []int{r.readAll(t, f), r.read(t, f, 0, 900_000)})
}

func TestRemovingFilesByHandGivesTheirRoomBack(t *testing.T) {
	f, a, b := quiet(t, t.TempDir(), 150_000), newRemote(t, "a", "1", 100_000), newRemote(t, "b", "1", 100_000)
	a.readAll(t, f)
	require.NoError(t, os.Remove(f.Entry(a.Object).path))
	assert.Equal(t, []int{1, 0}, []int{b.readAll(t, f), b.readAll(t, f)})
	require.NoError(t, os.RemoveAll(f.path))
	assert.Equal(t, []int{1, 0}, []int{a.readAll(t, f), a.readAll(t, f)})
}

func TestALinkInAnEntrysPlaceIsLeftAlone(t *testing.T) {
	f, r, notes := New(t.TempDir(), 1<<20, func(string) {}), newRemote(t, "a", "1", 9000), filepath.Join(t.TempDir(), "notes")
	path := f.Entry(r.Object).path
	require.NoError(t, errors.Join(os.WriteFile(notes, []byte("mine"), 0o600), os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(notes, path)))
	assert.Equal(t, []int{1, 1}, []int{r.readAll(t, f), r.readAll(t, f)})
	text, _ := os.ReadFile(path)
	assert.Equal(t, "mine", string(text))
	assert.NotEmpty(t, f.Stats().Problem)
}
