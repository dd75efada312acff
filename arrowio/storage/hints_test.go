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
	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/storage/readahead"
)

func serve(t *testing.T, data []byte) File {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	o, err := objectstore.Parse(server.URL + "/data")
	require.NoError(t, err)
	require.NoError(t, o.Stat(t.Context()))
	return FileOf(o)
}

func TestNoHintOrOptionChangesWhatARemoteReadGives(t *testing.T) {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, size, got := serve(t, data), int64(len(data)), make([]byte, len(data))
	sizes := rapid.SampledFrom([]int64{0, 1, 300, 70_000, 300_000, 2<<20 + 1, 64 << 20})

	propertytest.Check(t, func(rt *rapid.T) {
		options := readahead.Options{
			Memory: new(mem.Account), Limit: sizes.Draw(rt, "limit"), Bytes: sizes.Draw(rt, "bytes"), Stop: sizes.Draw(rt, "stop"),
			Whole: rapid.Bool().Draw(rt, "whole"), Resumed: rapid.Bool().Draw(rt, "resumed"),
		}
		r, err := Open(readahead.WithOptions(t.Context(), options), file)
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
				e := r.Expect(readahead.Range{Offset: at, Size: n},
					readahead.Range{Offset: at + sizes.Draw(rt, "gap"), Size: sizes.Draw(rt, "second")}, readahead.Range{Offset: -1, Size: 5})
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
		require.Zero(rt, options.Memory.Used())
	})
}
