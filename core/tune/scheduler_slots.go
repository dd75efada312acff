package tune

import (
	"runtime"
	"sync"
)

// A thread keeps its slot in Go's scheduler for up to 20 ms after it goes into C, or back to the host. Without
// spare slots, the goroutines that only pass chunks along would queue behind threads that decode, sleep or have ended.
const (
	leastSpareSlots = 3
	mostSpareSlots  = 32 // With more threads than that, the runtime takes slots back often enough to be quick about it.
	slotsAtOnce     = 8  // Adding any stops every goroutine for a moment.

	threadsBesideWorkers = 2 // The consumer, and the thread that takes events.
)

var slots struct {
	sync.Mutex
	spare, hostWorkers int
}

func init() { keepSpareSlots(leastSpareSlots) }

func keepSpareSlots(spare int) {
	if spare > slots.spare {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spare - slots.spare)
		slots.spare = spare
	}
}

// AddHostWorker makes room in the scheduler for one more of the host's threads, until remove is called.
func AddHostWorker() (remove func()) {
	slots.Lock()
	defer slots.Unlock()
	slots.hostWorkers++
	needed := leastSpareSlots + threadsBesideWorkers + slots.hostWorkers
	keepSpareSlots(min((needed+slotsAtOnce-1)/slotsAtOnce*slotsAtOnce, mostSpareSlots))
	return func() {
		slots.Lock()
		defer slots.Unlock()
		slots.hostWorkers--
	}
}
