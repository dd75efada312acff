package diskcache

import (
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnEntryOfANewerVersionIsRefusedAndLeftAlone(t *testing.T) {
	root, fingerprint := t.TempDir(), Fingerprint{{Name: "key", Digest: "1"}}
	e, err := Open(root, fingerprint, 0, nil)
	require.NoError(t, err)
	require.NoError(t, e.Claim())
	e.Version = Version + 1
	require.NoError(t, e.Publish())
	e.Close()

	for range 2 {
		_, err = Open(root, fingerprint, 0, nil)
		require.ErrorContains(t, err, "Upgrade Headrace")
	}
}

func TestAFullDiskOrQuotaIsNamedWithItsCure(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		err := explained("/data/cache", &fs.PathError{Op: "write", Path: "x", Err: errno})
		require.Regexp(t, "/data/cache.*disk is full.*Free some space", err.Error())
	}
}
