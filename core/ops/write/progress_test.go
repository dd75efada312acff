package write

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyALongWriteReportsItsProgress(t *testing.T) {
	var lines []string
	p := progress{log: func(line string) { lines = append(lines, line) }, name: "write", began: time.Now(), due: firstReport, total: 100}
	p.advance(20, 20, 0)
	p.finish(20, 0)
	require.Empty(t, lines)

	p.began = p.began.Add(-time.Minute)
	p.advance(5, 600, 2)
	p.advance(5, 700, 2)
	p.finish(700, 3)
	require.Equal(t, []string{
		"write: 600 rows so far, at 10 a second, and 2 finished files. 25% is done, and about 3m0s is left.",
		"write: wrote 700 rows to 3 files in 1m0s.",
	}, lines)
}
