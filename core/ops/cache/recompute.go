package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// What a function learns from a database, a service or native code cannot be recorded. So a few stored
// elements are computed again. A column that differs from the stored one is evidence only if it comes
// out the same every time, since the function may be random.

const (
	mostProbes      = 8    // Places in the input, besides its start.
	firstElements   = 4    // Are compared at the start, and one at each other place.
	repeats         = 12   // A fair coin gives the same so many more times once in 4,096.
	enoughCalls     = 32   // Once functions have made so many elements, no more are asked for.
	mostDryRunCalls = 1024 // For one place, as within a large batch or window.

	enoughTime, mostTime = 2 * time.Second, 30 * time.Second
)

// addProbes keeps the input's position after evenly spaced elements. first is the number of c's first.
func (p *diskPass) addProbes(c *core.Chunk, first int64) {
	for probes := p.dependencies.Probes; ; p.dependencies.Probes = probes {
		next := first + 1
		if len(probes) > 0 {
			next = max(next, probes[len(probes)-1].Element+probes[0].Element)
		}
		if next > first+int64(c.Len()) {
			return
		}
		probes = append(slices.Clip(probes), diskcache.Probe{Element: next, Position: c.Mark(int(next - first - 1))})
		if len(probes) > mostProbes+1 { // Every other one is kept, which doubles the spacing.
			for i := range len(probes) / 2 {
				probes[i] = probes[2*i+1]
			}
			probes = probes[:len(probes)/2]
		}
	}
}

// mayCompute reports whether the input may be run for a check. A key vouches for what cannot be seen.
func (p *diskPass) mayCompute() bool {
	return p.Function != nil && !slices.ContainsFunc(p.scope.Node.Steps(), func(n *core.Node) bool {
		cache, ok := n.Op.(*Cache)
		return ok && cache.Key != nil
	})
}

// compute returns a change if the input no longer gives the stored elements.
func (p *diskPass) compute(now *survey) *diskcache.Change {
	check, cancel := p.newRecomputation(p.entry.Returns)
	defer cancel()
	element, compared := check.firstDifference()
	switch {
	case element >= 0 && now.Clock && p.entry.Differed:
		p.scope.Notices.Log(fmt.Sprintf("cache: %s is used though its functions give other elements in every run, as those that "+
			"read the clock do. If the cause is something else, pass a new key= to cache().", p.entry.Folder))
	case element >= 0:
		p.differed = true
		return &diskcache.Change{Passing: check.lacking, What: fmt.Sprintf("element %d, which was computed again "+
			"(if it differs in every run, pass key= to cache() to keep the entry)", element)}
	case compared && p.entry.Differed:
		p.forgetDifference()
	case !compared && check.abandoned:
		p.scope.Notices.Log(fmt.Sprintf("cache: %s is used without computing any element again, since one takes too much work. "+
			"Pass key= to cache() to skip the attempt, and change the key when what the functions read changes.", p.entry.Folder))
	}
	return nil
}

// forgetDifference records that the functions can repeat themselves. If it fails, a later check will.
func (p *diskPass) forgetDifference() {
	if p.dependencies.Differed = false; !p.entry.Claimed() && p.finished && p.entry.Claim() == nil && p.entry.Claimed() {
		p.entry.Differed = false
		_ = p.entry.Publish()
		p.entry.Unclaim()
	}
}

// A recomputation is one check of an entry.
type recomputation struct {
	*diskPass
	limited *core.Scope
	returns []column.Declared // The result types that the functions' results are given.
	element *column.Type      // Of the latest element that was computed, or of that batch's members.
	random  map[string]bool   // The columns that have not repeated themselves.
	calls   int64

	abandoned bool // The input took too long.
	lacking   bool // It has left elements out, as ignore_errors does while a service is down.
}

func (p *diskPass) newRecomputation(returns []column.Declared) (_ *recomputation, cancel context.CancelFunc) {
	scope := *p.scope
	scope.Context, cancel = context.WithTimeout(scope.Context, mostTime)
	return &recomputation{diskPass: p, limited: &scope, returns: returns, random: map[string]bool{}}, cancel
}

// firstDifference returns the number of an element that differs, or -1.
func (c *recomputation) firstDifference() (element int64, compared bool) {
	began := time.Now()
	total, _ := c.before(len(c.segments))
	for i, probe := range slices.Concat([]diskcache.Probe{{}}, c.entry.Probes) {
		if c.calls > enoughCalls || time.Since(began) > enoughTime || c.abandoned {
			break
		}
		n := min(total-probe.Element, 1)
		if i == 0 {
			n = min(total, firstElements)
		}
		if n < 1 {
			continue
		}
		fresh := c.run(probe, n, 0)
		for k, sums := range fresh {
			stored := c.stored(probe.Element + int64(k))
			if compared = compared || sums != nil && stored != nil; c.differs(probe, k, sums, stored) {
				return probe.Element + int64(k), true
			}
		}
	}
	return -1, compared
}

// differs reports whether the k-th element after a probe has a column that is steadily not the stored one.
func (c *recomputation) differs(probe diskcache.Probe, k int, fresh, stored column.Checksums) bool {
	if fresh == nil || stored == nil {
		return false // A failure may pass, and says nothing of the data.
	}
	corruption := differing(fresh, stored)
	for attempt := uint64(1); ; attempt++ {
		if corruption = slices.DeleteFunc(corruption, func(path string) bool { return c.random[path] }); len(corruption) == 0 {
			return false
		}
		var again []column.Checksums
		if attempt <= repeats {
			again = c.run(probe, int64(k+1), attempt)
		}
		if len(again) <= k || again[k] == nil {
			c.lacking = slices.Contains(corruption, keyColumn)
			return true
		}
		for _, path := range differing(fresh, again[k]) {
			c.random[path] = true
		}
	}
}

func differing(a, b column.Checksums) (paths []string) {
	for _, path := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
		if a[path] != b[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

// keyColumn holds an element's key among its columns. No field has this path.
const keyColumn = "key"

// checksumsOf consumes one element, and returns nil if it has failed.
func checksumsOf(s *core.Scope, element *core.Chunk) column.Checksums {
	defer element.Release()
	if element.Fault != nil {
		return nil
	}
	sums, key := column.Checksums{}, column.FromValues(s.Memory, column.Uint64, []uint64{element.Tag(0).Key})
	defer key.Release()
	sums.Add(&element.Data)
	sums.AddRows(keyColumn, &key, 0, 1)
	return sums
}

// stored returns nil for an element that is damaged too, which the pass will repair.
func (c *recomputation) stored(element int64) (sums column.Checksums) {
	c.entry.NewReader(c.scope, c.segments, ops.PlainLocation).Fetch([]int64{element}, func(chunk *core.Chunk) {
		sums = checksumsOf(c.scope, chunk)
	})
	return sums
}

// run computes up to n elements from a probe on. One that the input lacks has no columns.
func (c *recomputation) run(probe diskcache.Probe, n int64, attempt uint64) (elements []column.Checksums) {
	dryRun := c.limited.NewDryRun(c.returns, mostDryRunCalls)
	defer dryRun.Close()
	if !c.seeded { // Then whatever follows the seed is as good as random.
		dryRun.Seed += attempt
	}
	input, err := dryRun.ReadInput(probe.Position)
	if err != nil {
		return nil
	}
	defer input.Close()
	for int64(len(elements)) < n && err == nil && (attempt > 0 || len(elements) == 0 || dryRun.Calls() <= enoughCalls) {
		var element *core.Chunk
		if element, err = input.Take(1); err == nil {
			if element.Fault == nil {
				c.element = element.Data.Type
			}
			elements = append(elements, checksumsOf(c.scope, element))
		} else if errors.Is(err, io.EOF) {
			elements = append(elements, column.Checksums{})
		}
	}
	c.calls, c.abandoned = c.calls+dryRun.Calls(), dryRun.Context.Err() != nil
	return elements
}
