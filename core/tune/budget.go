// Package tune measures a running pipeline, sets its budgets, and tunes its stages within them.
package tune

import (
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"headrace/core/launcher"
)

// A Budget is how many cores a run may use.
type Budget struct {
	Threads int
	Whole   bool // The process can get no more than that, however many threads it starts.
}

// NewBudget returns the budget of a run that asks for a number of threads or, with nil, for this
// process's share of the cores.
func NewBudget(threads *int, local launcher.Local) Budget {
	return cores{allowedCores(os.Getpid()), allowedCores(local.Launcher), cpuQuota(), local.Ranks}.budget(threads)
}

// NativeJobs returns how many may run at once, in all stages. Where one job hands its turn to another, Linux often
// queues that behind a third, and leaves a core idle for milliseconds. A spare job fills the gap, if it can take no
// core that the budget lacks.
func (b Budget) NativeJobs() int {
	if b.Threads > 1 && b.Threads >= allowedCores(os.Getpid()) {
		return b.Threads + 1
	}
	return b.Threads
}

type cores struct{ own, launchers, quota, ranks int }

func (c cores) budget(threads *int) Budget {
	// The ranks divide their launcher's cores. One that is pinned to some of them has its share already.
	share := max(min(c.own, min(max(c.own, c.launchers), c.quota)/c.ranks), 1)
	if threads != nil {
		share = *threads
	}
	return Budget{share, share >= min(c.own, c.quota)}
}

var cpuQuota = sync.OnceValue(func() int { return system("/").cpuQuota() })

// DefaultMemoryLimit returns half of this process's share of the cgroup's or the machine's memory.
func DefaultMemoryLimit(local launcher.Local) int64 { return totalMemory() / 2 / int64(local.Ranks) }

var totalMemory = sync.OnceValue(system("/").totalMemory)

// A system is the folder that holds proc and sys.
type system string

// groups returns the folders of the process's cgroup and of those above it, whose limits all apply,
// in version 2's tree and in version 1's for a controller.
func (s system) groups(controller string) (folders []string) {
	text, _ := os.ReadFile(path.Join(string(s), "proc/self/cgroup"))
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		tree := path.Join(string(s), "sys/fs/cgroup", fields[1])
		for group := path.Clean("/" + fields[2]); group != "/"; group = path.Dir(group) {
			folders = append(folders, path.Join(tree, group))
		}
		folders = append(folders, tree)
	}
	return folders
}

func (s system) totalMemory() int64 {
	total := int64(8 << 30)
	if kib := numberAfter(path.Join(string(s), "proc/meminfo"), "MemTotal:"); kib != math.MaxInt64 {
		total = kib << 10
	}
	for _, group := range s.groups("memory") {
		for _, limit := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
			total = min(total, numberAfter(path.Join(group, limit), ""))
		}
	}
	return total
}

// cpuQuota returns how many cores the cgroups pay for, rounded up.
func (s system) cpuQuota() int {
	least := int64(math.MaxInt32)
	for _, group := range s.groups("cpu") {
		both := path.Join(group, "cpu.max")
		quota := min(numberAfter(both, ""), numberAfter(path.Join(group, "cpu.cfs_quota_us"), ""))
		period := min(numberAfter(both, " "), numberAfter(path.Join(group, "cpu.cfs_period_us"), ""))
		if quota > 0 && quota != math.MaxInt64 && period > 0 {
			least = min(least, (quota-1)/period+1)
		}
	}
	return int(least)
}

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
