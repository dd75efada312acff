package objectstore

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignedTargetIsUsedUntilItExpiresAndSeesNoCredentials(t *testing.T) {
	for name, expired := range map[string]http.HandlerFunc{
		"403": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"404": http.NotFound,
		"200": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "The link has expired") },
	} {
		t.Run(name, func(t *testing.T) {
			var valid, redirects atomic.Int32
			target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Empty(t, r.Header.Get("Authorization"))
				assert.NotContains(t, fmt.Sprint(r.Header, r.URL), "hunter2")
				if r.FormValue("sig") == fmt.Sprint(valid.Load()) {
					content(w, r)
				} else {
					expired(w, r)
				}
			}))
			defer target.Close()
			site := serve(t, func(w http.ResponseWriter, r *http.Request) {
				assert.NotEmpty(t, r.Header.Get("Authorization"))
				redirects.Add(1)
				http.Redirect(w, r, fmt.Sprint(target.URL, "/b?sig=", valid.Load()), http.StatusFound)
			})
			o, err := Parse(strings.Replace(site.URL, "://", "://me:hunter2@", 1) + "/a?token=hunter2")
			require.NoError(t, err)
			require.NoError(t, o.Stat(context.Background()))
			for round := range 2 {
				var reads sync.WaitGroup
				for i := range text {
					reads.Go(func() {
						p := make([]byte, 1)
						assert.NoError(t, o.Read(context.Background(), p, int64(i)))
						assert.Equal(t, text[i], p[0])
					})
				}
				reads.Wait()
				assert.EqualValues(t, round+1, redirects.Load())
				valid.Add(1)
			}
		})
	}
}

func TestASpentQuotaIsWaitedFor(t *testing.T) {
	for header, want := range map[string]time.Duration{
		`"resolvers";r=0;t=290`:           290 * time.Second,
		`"day";r=90;t=500, "min";t=9;r=0`: 9 * time.Second,
		`"api";r=20;t=55`:                 0,
		`nonsense`:                        0,
	} {
		assert.Equal(t, want, askedWait(http.Header{"Ratelimit": {header}}), header)
	}

	var reset atomic.Int64
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if reset.CompareAndSwap(0, time.Now().Add(time.Second).UnixNano()); time.Now().UnixNano() >= reset.Load() {
			content(w, r)
			return
		}
		w.Header().Set("RateLimit", `"resolvers";r=0;t=1`)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	t.Setenv(retriesVariable, "1")
	reads(t, server.URL+"/a")
}
