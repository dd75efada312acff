package store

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

func TestNoHintOrAllowanceChangesWhatARemoteReadGives(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	defer server.Close()
	files, err := Expand([]string{server.URL + "/data"}, nil)
	require.NoError(t, err)
	size, got := int64(len(data)), make([]byte, len(data))
	sizes := rapid.SampledFrom([]int64{0, 1, 300, 70_000, 300_000, 2<<20 + 1, 64 << 20})

	propertytest.Check(t, func(rt *rapid.T) {
		allowance := Allowance{
			Memory: new(mem.Account), Limit: sizes.Draw(rt, "limit"), Bytes: sizes.Draw(rt, "bytes"), Stop: sizes.Draw(rt, "stop"),
			Whole: rapid.Bool().Draw(rt, "whole"), Resumed: rapid.Bool().Draw(rt, "resumed"),
		}
		r, err := Open(WithAllowance(t.Context(), allowance), files[0])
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
