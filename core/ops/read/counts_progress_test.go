package read

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
	"headrace/core"
)

func TestOnlyALongScanLogsItsProgress(t *testing.T) {
	s := &core.Scope{Run: new(core.Run)}
	p := newScanProgress(s, []storage.File{{Size: 1 << 20}, {Size: 1 << 30}, {Size: 3 << 20}}, []int{0, 2})
	p.reach(0, 1000)
	require.Empty(t, s.Notices.Take())

	p.began = time.Now().Add(-time.Hour)
	p.reach(0, 5<<20) // As in a compressed file.
	p.reach(2, 1000)  // Too soon after the last report.
	notices := s.Notices.Take()
	require.Len(t, notices, 1)
	require.Regexp(t, `in 4(\.0)? MiB of files: 25% is done, and about 3h0m\d+s is left`, notices[0].Message)
}
