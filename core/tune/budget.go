// Package tune measures a running pipeline, sizes its jobs, and sets its default budgets.
package tune

import (
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// The runtime's default honours the affinity mask and the cgroup's quota.
var cores = runtime.GOMAXPROCS(0)

// A goroutine keeps its scheduler slot for a while after it enters C. Without spare slots, the
// goroutines that only pass chunks along would queue behind image decoding.
func init() { runtime.GOMAXPROCS(cores + 2) }

// localRanks returns how many training processes share this machine.
func localRanks() int {
	n, _ := strconv.Atoi(os.Getenv("LOCAL_WORLD_SIZE"))
	return max(n, 1)
}

// DefaultThreads returns this process's share of the cores.
func DefaultThreads() int { return max(cores/localRanks(), 1) }

// DefaultMemoryLimit returns half of this process's share of the cgroup's or the machine's memory.
func DefaultMemoryLimit() int64 { return totalMemory() / 2 / int64(localRanks()) }

var totalMemory = sync.OnceValue(func() int64 {
	total := int64(8 << 30)
	if kib := numberAfter("/proc/meminfo", "MemTotal:"); kib != math.MaxInt64 {
		total = kib << 10
	}
	total = min(total, numberAfter("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""))
	for group := path.Clean("/" + wordAfter("/proc/self/cgroup", "0::")); ; group = path.Dir(group) {
		total = min(total, numberAfter(path.Join("/sys/fs/cgroup", group, "memory.max"), ""))
		if group == "/" {
			return total
		}
	}
})

func wordAfter(file, label string) string {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(text), label)
	for word := range strings.FieldsSeq(rest) {
		return word
	}
	return ""
}

// numberAfter gives the largest number where there is none, as for a limit that is not set.
func numberAfter(file, label string) int64 {
	n, err := strconv.ParseInt(wordAfter(file, label), 10, 64)
	if err != nil {
		return math.MaxInt64
	}
	return n
}
