package tune

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAJobWaitsOnlyIfItsThreadSlept(t *testing.T) {
	const ms = time.Millisecond
	kind := func(used Usage, awake bool) Kind {
		s := sampleOf(10*ms, used, awake)
		assert.LessOrEqual(t, s.CPU+s.Queued, s.wall)
		return Totals{Busy: s.wall, CPU: s.CPU, Queued: s.Queued}.Kind(1)
	}
	assert.Equal(t, Computing, kind(Usage{CPU: ms}, true), "the hypervisor had its core")
	assert.Equal(t, Computing, kind(Usage{CPU: ms, Queued: 20 * ms}, false), "other threads had it")
	assert.Equal(t, Waiting, kind(Usage{CPU: ms, Queued: ms}, false))
}

func TestASleepingJobIsMeasuredAsWaiting(t *testing.T) {
	if !measuresThreads {
		t.Skip("threads cannot be measured here")
	}
	s := measure(func() { time.Sleep(200 * time.Millisecond) })
	assert.Equal(t, Waiting, Totals{Busy: s.wall, CPU: s.CPU, Queued: s.Queued}.Kind(1))
}
