package tune

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/core/launcher"
)

func TestLocalRanksShareTheMachine(t *testing.T) {
	require.Positive(t, totalMemory())
	require.Equal(t, runtime.NumCPU(), allowedCores(os.Getpid()))
	for world, ranks := range map[string]int{"": 1, "0": 1, "-3": 1, "two": 1, "2": 2, "100000": 100000} {
		t.Setenv("LOCAL_WORLD_SIZE", world)
		local := launcher.FindLocal(launcher.Group{})
		assert.Equal(t, ranks, local.Ranks)
		assert.Equal(t, totalMemory()/int64(2*ranks), DefaultMemoryLimit(local), world)
	}
	assert.Equal(t, 1, NewBudget(new(1), launcher.Local{Ranks: 1}).Threads)
}

func TestTheBudgetIsARanksShareOfTheCoresThatItCanGet(t *testing.T) {
	const none = math.MaxInt32
	for name, c := range map[string]struct {
		cores
		want Budget
	}{
		"alone":                 {cores{64, 64, none, 1}, Budget{64, true}},
		"affinity":              {cores{4, 64, none, 1}, Budget{4, true}},
		"quota":                 {cores{64, 64, 3, 1}, Budget{3, true}},
		"ranks":                 {cores{64, 64, none, 8}, Budget{8, false}},
		"ranks under a quota":   {cores{64, 64, 16, 8}, Budget{2, false}},
		"a pinned launcher":     {cores{16, 16, none, 8}, Budget{2, false}},
		"pinned ranks":          {cores{8, 64, none, 8}, Budget{8, true}},
		"more ranks than cores": {cores{2, 2, none, 8}, Budget{1, false}},
	} {
		assert.Equal(t, c.want, c.budget(nil), name)
	}
	assert.Equal(t, Budget{3, false}, cores{64, 64, none, 8}.budget(new(3)))
}

func TestTheTightestCgroupAboveTheProcessSetsItsLimits(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"version 2": {
			"proc/self/cgroup":                 "0::/pod/job\n",
			"sys/fs/cgroup/pod/cpu.max":        "250000 100000\n",
			"sys/fs/cgroup/pod/memory.max":     "4096\n",
			"sys/fs/cgroup/pod/job/cpu.max":    "max 100000\n",
			"sys/fs/cgroup/pod/job/memory.max": "max\n",
			"sys/fs/cgroup/other/cpu.max":      "1000 100000\n",
		},
		"version 1": {
			"proc/self/cgroup":                                "5:memory:/seen/from/outside\n3:cpu,cpuacct:/job\n2:cpuset:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":      "4096\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":      "-1\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us":     "100000\n",
			"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us":  "150000\n",
			"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "50000\n",
		},
	} {
		root := t.TempDir()
		assert.Equal(t, math.MaxInt32, system(root).cpuQuota())
		for file, text := range files {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(root, file), []byte(text), 0o600))
		}
		assert.Equal(t, 3, system(root).cpuQuota(), name)
		assert.EqualValues(t, 4096, system(root).totalMemory(), name)
	}
}

func TestLimitsAreReadAsTheKernelWritesThem(t *testing.T) {
	file := filepath.Join(t.TempDir(), "limit")
	assert.EqualValues(t, math.MaxInt64, numberAfter(file, ""), "an absent file")
	for _, c := range []struct {
		text, label string
		want        int64
	}{
		{"1073741824\n", "", 1 << 30},
		{"max\n", "", math.MaxInt64},
		{"", "", math.MaxInt64},
		{"SwapTotal: 7 kB\nMemTotal:       16384 kB\nMemFree: 9 kB\n", "MemTotal:", 16384},
		{"MemFree: 9 kB\n", "MemTotal:", math.MaxInt64},
	} {
		require.NoError(t, os.WriteFile(file, []byte(c.text), 0o600))
		assert.Equal(t, c.want, numberAfter(file, c.label), c.text)
	}
}

func TestAPaceSettlesAtTheFirstLimitThatItMeets(t *testing.T) {
	for _, c := range []struct {
		each        time.Duration
		limit       int64
		bytes, want int
	}{
		{time.Nanosecond, 1 << 40, 8, jobRows},
		{10 * time.Microsecond, 1 << 40, 8, int(jobTime / (10 * time.Microsecond))},
		{time.Nanosecond, 1 << 40, 100_000, jobBytes / 100_000},
		{time.Nanosecond, 64_000_000, 100_000, 10},
		{time.Nanosecond, 1, 8, 1},
		{time.Second, 1 << 40, 1 << 30, 1},
	} {
		p := NewJobSizer(c.limit)
		require.Equal(t, 1, p.Elements())
		for range 10 {
			n := p.Elements()
			p.Observe(n, time.Duration(n)*c.each, n*c.bytes)
			require.LessOrEqual(t, p.Elements(), 8*n)
		}
		assert.InDelta(t, c.want, p.Elements(), 1, c)
		p.Observe(p.Elements(), time.Hour, 0)
		assert.Equal(t, 1, p.Elements(), "one slow job shrinks the next at once")
	}
}

func TestOnlyABudgetOfEveryAllowedCoreHasASpareJob(t *testing.T) {
	all := allowedCores(os.Getpid())
	for threads := 1; threads < all; threads++ {
		assert.Equal(t, threads, Budget{Threads: threads, Whole: true}.NativeJobs(), "it would pass a quota")
	}
	assert.Equal(t, all+2, Budget{Threads: all + 1}.NativeJobs())
}
