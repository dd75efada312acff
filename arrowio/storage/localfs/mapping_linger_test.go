package localfs

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAMappingOutlivesItsUsersBrieflyAndNeverServesAnotherFile(t *testing.T) {
	defer func(was time.Duration) { linger = was }(linger)
	linger = time.Millisecond
	path := filepath.Join(t.TempDir(), "data")
	open := func() *Mapping {
		file, status, err := Open(path)
		require.NoError(t, err)
		defer file.Close()
		return Map(file, path, status.Size)
	}
	read := func(m *Mapping) string {
		into := make([]byte, 3)
		require.True(t, Copy([]MappedRead{{From: m, Into: into}}, false))
		return string(into)
	}
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	open().Close()
	old := open()
	time.Sleep(10 * linger)
	require.Equal(t, "old", read(old))

	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path, []byte("new"), 0o600))
	replaced := open()
	require.Equal(t, "new", read(replaced))
	old.Close()
	replaced.Close()
	require.Eventually(t, func() bool { return mappings.Load() == 0 }, 10*time.Second, linger)
}
