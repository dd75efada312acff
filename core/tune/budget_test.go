package tune

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLocalRanksShareTheMachine(t *testing.T) {
	require.Positive(t, totalMemory())
	for world, ranks := range map[string]int{"": 1, "0": 1, "-3": 1, "two": 1, "2": 2, strconv.Itoa(cores + 1): cores + 1} {
		t.Setenv("LOCAL_WORLD_SIZE", world)
		assert.Equal(t, max(cores/ranks, 1), DefaultThreads(), world)
		assert.Equal(t, totalMemory()/int64(2*ranks), DefaultMemoryLimit(), world)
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
		bytes, want int
	}{
		{time.Nanosecond, 8, jobRows},
		{10 * time.Microsecond, 8, int(jobTime / (10 * time.Microsecond))},
		{time.Nanosecond, 100_000, jobBytes / 100_000},
		{time.Second, 1 << 30, 1},
	} {
		var p Pace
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
