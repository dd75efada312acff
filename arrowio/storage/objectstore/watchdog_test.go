package objectstore

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// drip writes text, a piece every 20 ms, as all that the connection carries.
func drip(w http.ResponseWriter, atOnce, text string, piece int) {
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = connection.Close() }()
	_, err = connection.Write([]byte(atOnce))
	for ; err == nil && text != ""; text = text[min(piece, len(text)):] {
		time.Sleep(20 * time.Millisecond)
		_, err = connection.Write([]byte(text[:min(piece, len(text))]))
	}
}

func TestAServerThatTricklesIsRetriedAndThenGivenUp(t *testing.T) {
	const size = 1 << 20
	endless := strings.Repeat("x", size)
	ranged := func(r *http.Request) string {
		span := strings.TrimPrefix(r.Header.Get("Range"), "bytes=")
		return fmt.Sprintf("HTTP/1.1 206 OK\r\nContent-Range: bytes %s/%d\r\n\r\n", span, size)
	}
	whole := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
	for name, handler := range map[string]http.HandlerFunc{
		"body":          func(w http.ResponseWriter, r *http.Request) { drip(w, ranged(r), endless, 1) },
		"short answers": func(w http.ResponseWriter, r *http.Request) { drip(w, ranged(r), "xx", 1) },
		"no ranges":     func(w http.ResponseWriter, _ *http.Request) { drip(w, whole, endless, 1) },
		"no size":       func(w http.ResponseWriter, _ *http.Request) { drip(w, "HTTP/1.1 200 OK\r\n\r\n", endless, 1) },
		"headers":       func(w http.ResponseWriter, _ *http.Request) { drip(w, "HTTP/1.1 200 OK\r\nX: ", endless, 1) },
		"refusal":       func(w http.ResponseWriter, _ *http.Request) { drip(w, "HTTP/1.1 503 Busy\r\n\r\n", endless, 1) },
		"listing":       func(w http.ResponseWriter, _ *http.Request) { drip(w, whole, endless, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, handler)
			t.Setenv(stallVariable, "0.1")
			t.Setenv(retriesVariable, "1")
			var err error
			if name == "listing" {
				folder, _ := Parse("s3://data/")
				_, err = folder.List(context.Background(), true)
			} else {
				_, err = tail(server.URL + "/a")
			}
			require.ErrorContains(t, err, "2 attempts in a row failed")
			assert.True(t, IsOutage(err))
		})
	}
}

func TestASlowLinkWorksForLongerThanAStall(t *testing.T) {
	data := strings.Repeat(text, 4000)
	var requests atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(data))
			return
		}
		drip(w, fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", len(data)), data, minProgressBytes)
	})
	t.Setenv(stallVariable, "1")
	t.Setenv(retriesVariable, "0")
	got, err := tail(server.URL + "/a")
	require.NoError(t, err)
	assert.Equal(t, data[3:], got)
	assert.EqualValues(t, 2, requests.Load())
}
