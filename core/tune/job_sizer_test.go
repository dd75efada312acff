package tune

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Each simulated column costs 5 µs for a job, however few its rows, so 1,000 of them outlast jobTime.
func TestTheJobsOfAnEpochDoNotMultiplyWithItsColumns(t *testing.T) {
	for _, columns := range []int{10, 100, 1000, 2500, 10_000} {
		sizer, jobs := NewJobSizer(16<<30), 0
		for rows := 0; rows < 20_000; jobs++ {
			n := sizer.Elements()
			spent := time.Duration(columns) * (5*time.Microsecond + time.Duration(n))
			sizer.ObserveParts(n, spent, 8*n*columns, 4*columns)
			rows += n
		}
		require.Less(t, jobs, 20, "%d columns", columns)
	}
}

func TestAJobOfManyColumnsStaysWithinItsShareOfTheMemoryLimit(t *testing.T) {
	const limit, rowBytes = 64 << 20, 20_000
	sizer := NewJobSizer(limit)
	for range 10 {
		sizer.ObserveParts(sizer.Elements(), time.Millisecond, rowBytes*sizer.Elements(), 10_000)
	}
	require.Equal(t, limit/jobsInLimit/rowBytes, sizer.Elements())
}
