//go:build !linux

package tune

import "runtime"

// Without these measurements, a function passes for one that waits, and trials alone guide the tuner.
const measuresThreads = false

func threadID() int        { return 0 }
func threadUsage() Usage   { return Usage{} }
func threadSleeps() int64  { return 0 }
func allowedCores(int) int { return runtime.NumCPU() }
