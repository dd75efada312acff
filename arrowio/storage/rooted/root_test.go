package rooted

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Find makes no request, so the web root's server is never asked for anything.
func FuzzNoNameLeavesTheRoot(f *testing.F) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	folder := f.TempDir()
	local, err := Open(folder)
	require.NoError(f, err)
	web, err := Open(server.URL + "/data")
	require.NoError(f, err)
	for _, name := range []string{"a", "../a", "a/./../..", "%2e%2e/a", `..\a`, "a?b#c", "/a", "//a", "a/%2E./%2e%2e?b", "file:///a", "\xff %"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, name := range []string{name, folder + name, folder + "/" + name, server.URL + name, server.URL + "/data/" + name} {
			if file, err := local.Find(name); err == nil {
				assert.True(t, strings.HasPrefix(path.Clean(file.Path)+"/", folder+"/"), file.Path)
			}
			if file, err := web.Find(name); err == nil {
				requested, err := url.Parse(file.Object.Location())
				require.NoError(t, err)
				assert.Equal(t, server.URL, requested.Scheme+"://"+requested.Host)
				assert.True(t, strings.HasPrefix(path.Clean(requested.Path), "/data/"), requested.Path)
			}
		}
	})
}

func TestAnAnswerOfNoStatedLengthIsCountedUpToTheLimit(t *testing.T) {
	contents := bytes.Repeat([]byte("0123456789"), 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		for _, err := w.Write(contents); err == nil && r.URL.Path == "/endless"; {
			_, err = w.Write(contents)
		}
	}))
	defer server.Close()
	root, err := Open(server.URL)
	require.NoError(t, err)
	for _, head := range []int{10, len(contents), 2 * len(contents)} {
		file, err := root.Find("whole")
		require.NoError(t, err)
		require.NoError(t, file.Start(t.Context(), make([]byte, head), 1<<20))
		got := make([]byte, file.Size)
		require.NoError(t, file.Read(t.Context(), got))
		assert.Equal(t, contents, got)
	}
	file, err := root.Find("endless")
	require.NoError(t, err)
	assert.ErrorContains(t, file.Start(t.Context(), make([]byte, 10), 1<<20), "over the limit")
}
