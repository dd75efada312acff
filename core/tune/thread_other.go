//go:build !linux

package tune

// Without these measurements, a function passes for one that waits, and trials alone guide the tuner.
const measuresThreads = false

func threadID() int       { return 0 }
func threadUsage() Usage  { return Usage{} }
func threadSleeps() int64 { return 0 }
