package core

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"

	"headrace/core/tune"
)

// A feeder gives jobs that each emit the next rows numbers, after calling before if that is set.
type feeder struct {
	scope      *Scope
	jobs, rows int64
	before     func(job int64) error
	empty      func(job int64) bool // If set, it picks jobs that emit nothing.
	after      func(job int64)      // If set, it is called once a job has emitted.

	fed, ran, closed atomic.Int64
}

func (f *feeder) start(w Work) *Parallel {
	w.Close = func() { f.closed.Add(1) }
	w.Feed = func(*JobMemory) (Job, error) {
		if f.fed.Load() == f.jobs {
			return nil, io.EOF
		}
		job := f.fed.Add(1) - 1
		return func(emit Emit) error {
			defer f.ran.Add(1)
			if f.before != nil {
				if err := f.before(job); err != nil {
					return err
				}
			}
			if f.empty == nil || !f.empty(job) {
				emit(counted(f.scope.Memory, job*f.rows, int(f.rows)))
			}
			if f.after != nil {
				f.after(job)
			}
			return nil
		}, nil
	}
	return f.scope.Start(w)
}

func (f *feeder) finish(t require.TestingT, p *Parallel) {
	finish(t, f.scope, p)
	require.Equal(t, f.fed.Load(), f.ran.Load(), "every job that was fed runs once")
	require.EqualValues(t, 1, f.closed.Load())
}

func TestOutputKeepsItsOrderUnderAnyLimitsAndClosingAnywhereLeavesNothing(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
		delays := rapid.SliceOfN(rapid.IntRange(0, 100), 0, 30).Draw(t, "microseconds")
		f := feeder{scope: testScope(draw("threads", 1, 4)), jobs: int64(len(delays)), rows: 3}
		f.scope.MemoryLimit = int64(draw("memory limit", 1, 4000))
		f.before = func(job int64) error {
			time.Sleep(time.Duration(delays[job]) * time.Microsecond)
			return nil
		}
		empty := rapid.SliceOfN(rapid.Bool(), len(delays)+1, len(delays)+1).Draw(t, "empty")
		f.empty = func(job int64) bool { return empty[job] }
		p := f.start(Work{
			Workers: draw("workers", 1, 6), Native: rapid.Bool().Draw(t, "native"),
			Jobs: draw("jobs", 0, 12), Bytes: draw("bytes", 0, 500), Elements: draw("elements", 0, 20),
			SlowStart: rapid.Bool().Draw(t, "slow start"),
		})
		defer f.finish(t, p)
		for job := range int64(draw("taken", 0, len(delays)+1)) {
			if job < f.jobs && empty[job] {
				continue
			}
			c, err := p.Next()
			if job == f.jobs {
				require.Equal(t, io.EOF, err)
			} else {
				require.NoError(t, err)
				require.Equal(t, []int64{3 * job, 3*job + 1, 3*job + 2}, numbersOf(c))
			}
		}
	})
}

// reaches waits for a count, and checks that it then goes no further.
func reaches(t *testing.T, count *atomic.Int64, want int64) {
	assert.Eventually(t, func() bool { return count.Load() >= want }, 20*time.Second, time.Millisecond)
	time.Sleep(10 * time.Millisecond)
	assert.Equal(t, want, count.Load())
}

// A latch holds jobs until it is opened.
type latch struct {
	open    chan struct{}
	entered atomic.Int64
}

func newLatch() *latch { return &latch{open: make(chan struct{})} }

func (g *latch) pass(int64) error {
	g.entered.Add(1)
	<-g.open
	return nil
}

func TestJobsOverlapUpToTheWorkersAndNativeOnesUpToTheBudget(t *testing.T) {
	for native, atOnce := range map[bool]int64{false: 4, true: int64(tune.Budget{Threads: 2}.NativeJobs())} {
		g := newLatch()
		f := feeder{scope: testScope(2), jobs: 12, rows: 1, before: g.pass}
		p := f.start(Work{Workers: 4, Jobs: 12, Native: native})
		reaches(t, &g.entered, atOnce)
		close(g.open)
		numbers, err := drain(p)
		assert.NoError(t, err)
		assert.Equal(t, upTo(12), numbers)
		f.finish(t, p)
	}
}

func TestReadAheadStopsAtEachLimitAndFollowsTheConsumer(t *testing.T) {
	const rows = 64
	const size = rows * (8 + TagBytes)
	for name, limit := range map[string]struct {
		work          Work
		memory, ahead int64
	}{
		"no read-ahead":            {Work{}, 1 << 30, 0},
		"jobs":                     {Work{Jobs: 5}, 1 << 30, 5},
		"elements":                 {Work{Jobs: 50, Elements: 3 * rows}, 1 << 30, 3},
		"bytes":                    {Work{Jobs: 50, Bytes: 4 * size}, 1 << 30, 4},
		"bytes, with a job spare":  {Work{Jobs: 50, Bytes: 1}, 1 << 30, 2},
		"the run's memory":         {Work{Jobs: 50}, 6 * size, 6},
		"memory under one element": {Work{Jobs: 50}, 0, 0},
	} {
		settled(t, func(t *testing.T) {
			f := feeder{scope: testScope(1), jobs: 1000, rows: rows}
			f.scope.MemoryLimit, limit.work.Workers = limit.memory, 1
			p := f.start(limit.work)
			defer f.finish(t, p)
			for taken := range int64(10) {
				synctest.Wait()
				if limit.memory == 6*size && taken > 0 {
					// A chunk is still charged when it is handed over, so its room may show one call late.
					require.InDelta(t, taken+limit.ahead, f.fed.Load(), 1, name)
				} else {
					require.Equal(t, taken+limit.ahead, f.fed.Load(), name)
				}
				c, err := p.Next()
				require.NoError(t, err)
				c.Release()
			}
		})
	}
}

func TestAJobWhoseOutputWasTakenBeforeItEndedMakesRoomForTheNext(t *testing.T) {
	for _, work := range []Work{{Workers: 1, Jobs: 1, Elements: 1}, {Workers: 2, Jobs: 1}, {Workers: 3, Jobs: 8}} {
		g := newLatch()
		f := feeder{scope: testScope(2), jobs: 1000, rows: 1, after: func(job int64) {
			if job == 0 {
				_ = g.pass(job)
			}
		}}
		p := f.start(work)
		c, err := p.Next()
		require.NoError(t, err)
		require.Equal(t, []int64{0}, numbersOf(c))
		reaches(t, &f.fed, int64(work.Jobs))
		close(g.open)
		reaches(t, &f.fed, 1+int64(work.Jobs))
		f.finish(t, p)
	}
}

func TestAPatientStageRunsOneJobUntilItIsAsked(t *testing.T) {
	settled(t, func(t *testing.T) {
		f := feeder{scope: testScope(2), jobs: 1000, rows: 1}
		p := f.start(Work{Workers: 1, Jobs: 5, SlowStart: true})
		defer f.finish(t, p)
		synctest.Wait()
		require.EqualValues(t, 1, f.fed.Load())
		c, err := p.Next()
		require.NoError(t, err)
		require.Equal(t, []int64{0}, numbersOf(c))
		synctest.Wait()
		require.EqualValues(t, 1+5, f.fed.Load())
	})
}

func TestASlowJobHoldsBackOutputButNotTheRestOfTheWindow(t *testing.T) {
	g := newLatch()
	f := feeder{scope: testScope(2), jobs: 20, rows: 1, before: func(job int64) error {
		if job == 0 {
			return g.pass(job)
		}
		return nil
	}}
	p := f.start(Work{Workers: 2, Jobs: 8})
	defer f.finish(t, p)
	reaches(t, &f.ran, 7)
	_, err := p.NextWithin(time.Millisecond)
	assert.ErrorIs(t, err, ErrTimeout)
	close(g.open)
	numbers, err := drain(p)
	assert.NoError(t, err)
	assert.Equal(t, upTo(20), numbers)
}

func TestAFailureComesAfterAllThatPrecedesIt(t *testing.T) {
	for kind, fail := range map[Kind]func() error{
		DataError:     func() error { return Errorf(DataError, "planted") },
		InternalError: func() error { panic(errors.New("planted")) },
		MemoryError:   func() error { panic(mem.OutOfMemory{Bytes: 1}) },
	} {
		g := newLatch()
		f := feeder{scope: testScope(4), jobs: 20, rows: 1, before: func(job int64) error {
			if job == 3 {
				defer close(g.open)
				return fail()
			}
			return g.pass(job)
		}}
		p := f.start(Work{Workers: 4, Jobs: 8, Native: true})
		numbers, err := drain(p)
		assert.Equal(t, upTo(3), numbers)
		assert.Equal(t, kind, AsError(err, 0).Kind)
		f.finish(t, p)
	}
}

func TestCancellingWakesTheConsumerAtOnceAndCloseWaitsForRunningJobs(t *testing.T) {
	g := newLatch()
	f := feeder{scope: testScope(2), jobs: 1000, rows: 1, before: g.pass}
	p := f.start(Work{Workers: 2, Jobs: 8})
	reaches(t, &g.entered, 2)
	time.AfterFunc(5*time.Millisecond, func() { f.scope.abort(ErrClosed) })
	_, err := p.Next()
	assert.ErrorIs(t, err, ErrClosed)
	time.AfterFunc(5*time.Millisecond, func() { close(g.open) })
	f.finish(t, p)
	assert.EqualValues(t, 2, f.fed.Load())
}

func TestClosingABranchStopsItsStagesAndNoOthers(t *testing.T) {
	s := testScope(2)
	endless := func(f *feeder) Stream {
		stream, err := s.Branch(func(branch *Scope) (Stream, error) {
			f.scope, f.jobs, f.rows = branch, -1, 1
			return branch.ReadAhead(f.start(Work{Workers: 2, Jobs: 4}), 3), nil
		})
		require.NoError(t, err)
		return stream
	}
	var f feeder
	closed, kept := endless(&f), endless(new(feeder))
	defer finish(t, s, kept)
	reaches(t, &f.ran, 4+3)
	closed.Close()
	for i := range int64(100) {
		c, err := kept.Next()
		require.NoError(t, err)
		require.Equal(t, []int64{i}, numbersOf(c))
	}
}

func TestAPanicOnAGroupsGoroutineFailsTheRun(t *testing.T) {
	s := testScope(1)
	var group Group
	group.Go(s.Run, func() { panic("planted") })
	group.Wait()
	assert.ErrorContains(t, context.Cause(s.Context), "planted")
}
