//go:build !linux

package tune

import (
	"runtime"
	"time"
)

// Without these measurements, a function passes for one that waits, and trials alone guide the tuner.
const measuresThreads = false

func threadID() int               { return 0 }
func threadCPU() time.Duration    { return 0 }
func threadQueued() time.Duration { return 0 }
func threadSleeps() int64         { return 0 }
func allowedCores(int) int        { return runtime.NumCPU() }
