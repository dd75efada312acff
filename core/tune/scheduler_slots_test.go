package tune

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachHostWorkerHasASchedulerSlotUpToALimit(t *testing.T) {
	cores := runtime.GOMAXPROCS(0) - slots.spare
	for range 100 {
		AddHostWorker()()
	}
	assert.Equal(t, cores+slotsAtOnce, runtime.GOMAXPROCS(0), "workers that follow each other share a slot")

	for workers := 1; workers <= 100; workers++ {
		defer AddHostWorker()()
		assert.GreaterOrEqual(t, runtime.GOMAXPROCS(0), cores+min(leastSpareSlots+threadsBesideWorkers+workers, mostSpareSlots))
	}
	assert.Equal(t, cores+mostSpareSlots, runtime.GOMAXPROCS(0))
}
