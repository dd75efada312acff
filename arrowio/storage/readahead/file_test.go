package readahead

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage/objectstore"
)

func serve(t *testing.T, data []byte) *objectstore.Object {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	o, err := objectstore.Parse(server.URL + "/data")
	require.NoError(t, err)
	require.NoError(t, o.Stat(t.Context()))
	return o
}

func TestReadAheadBeyondTheStopGrowsWithTheDistanceFromIt(t *testing.T) {
	const stop, step = 1 << 20, 128 << 10
	options := Options{Memory: new(mem.Account), Limit: 64 << 20, Bytes: 32 << 20, Whole: true, Stop: stop}
	r := Open(WithOptions(t.Context(), options), serve(t, make([]byte, 12<<20)))
	defer r.Close()
	var asked int64
	for end := int64(step); end <= stop+4<<20; end += step {
		_, err := r.ReadAt(make([]byte, step), end-step)
		require.NoError(t, err)
		asked = r.sequences[0].next
		require.LessOrEqual(t, asked, stop+max(shortSkip, 2*(end-stop))+minRequestBytes, "after a read up to %d", end)
	}
	require.Greater(t, asked, int64(stop+6<<20))
}
