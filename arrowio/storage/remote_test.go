package storage

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"
)

func serve(t *testing.T, data []byte) File {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	files, err := Expand([]string{server.URL + "/data"}, nil)
	require.NoError(t, err)
	return files[0]
}

func TestReadAheadBeyondTheStopGrowsWithTheDistanceFromIt(t *testing.T) {
	const stop, step = 1 << 20, 128 << 10
	allowance := Allowance{Memory: new(mem.Account), Limit: 64 << 20, Bytes: 32 << 20, Whole: true, Stop: stop}
	r, err := Open(WithAllowance(t.Context(), allowance), serve(t, make([]byte, 12<<20)))
	require.NoError(t, err)
	defer r.Close()
	var asked int64
	for end := int64(step); end <= stop+4<<20; end += step {
		_, err := r.ReadAt(make([]byte, step), end-step)
		require.NoError(t, err)
		asked = r.remote.lanes[0].next
		require.LessOrEqual(t, asked, stop+max(shortSkip, 2*(end-stop))+smallestPiece, "after a read up to %d", end)
	}
	require.Greater(t, asked, int64(stop+6<<20))
}

func TestNoHintOrAllowanceChangesWhatARemoteReadGives(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, size, got := serve(t, data), int64(len(data)), make([]byte, len(data))
	sizes := rapid.SampledFrom([]int64{0, 1, 300, 70_000, 300_000, 2<<20 + 1, 64 << 20})

	propertytest.Check(t, func(rt *rapid.T) {
		allowance := Allowance{
			Memory: new(mem.Account), Limit: sizes.Draw(rt, "limit"), Bytes: sizes.Draw(rt, "bytes"), Stop: sizes.Draw(rt, "stop"),
			Whole: rapid.Bool().Draw(rt, "whole"), Resumed: rapid.Bool().Draw(rt, "resumed"),
		}
		r, err := Open(WithAllowance(t.Context(), allowance), file)
		require.NoError(rt, err)
		var releases []func()
		var at int64
		for range 12 {
			if rapid.Bool().Draw(rt, "jump") {
				at = rapid.Int64Range(0, size/1000).Draw(rt, "kilobyte") * 1000
			}
			n := min(sizes.Draw(rt, "size"), size-at, 3<<20)
			switch action := rapid.IntRange(0, 6).Draw(rt, "action"); {
			case action == 0:
				releases = append(releases, r.Hold(at))
			case action == 1:
				e := r.Expect(Range{at, n}, Range{at + sizes.Draw(rt, "gap"), sizes.Draw(rt, "second")}, Range{-1, 5})
				e.Wait()
				releases = append(releases, e.Release)
			case action == 2 && len(releases) > 0:
				releases[0]()
				releases = releases[1:]
			case action == 3:
				require.NoError(rt, r.ReadAlone(got[:n], at))
				require.True(rt, bytes.Equal(data[at:at+n], got[:n]))
			default:
				_, err := r.ReadAt(got[:n], at)
				require.NoError(rt, err)
				require.True(rt, bytes.Equal(data[at:at+n], got[:n]))
				at += n
			}
		}
		_, err = r.ReadAt(got[:2], size-1)
		require.ErrorIs(rt, err, ErrCutShort)
		r.Close()
		require.Zero(rt, allowance.Memory.Used())
	})
}
