package core

import (
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// claiming starts a stage whose jobs each claim and take some sizes, and then give their number.
func claiming(s *Scope, jobs [][]int) Stream {
	next := 0
	return s.Start(s.ClaimingWork(func(memory *JobMemory) (Job, error) {
		if next == len(jobs) {
			return nil, io.EOF
		}
		number := next
		next++
		return func(emit Emit) error {
			for _, size := range jobs[number] {
				if err := memory.Claim(size); err != nil {
					return err
				}
				defer s.Memory.Alloc(size).Release()
				runtime.Gosched()
			}
			emit(counted(s.Memory, int64(number), 1))
			return nil
		}, nil
	}, nil))
}

func TestJobsThatClaimAllEndInOrderAndPassTheLimitByOneJobAtMost(t *testing.T) {
	const limit, largest = 1 << 20, 1 << 18
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{64, largest / 4, largest}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		s := testScope(rapid.IntRange(1, 16).Draw(t, "threads"))
		s.MemoryLimit = limit
		held := s.Memory.Alloc(rapid.SampledFrom([]int{0, limit / 2, limit}).Draw(t, "held"))
		jobs := rapid.SliceOfN(sizes, 1, 40).Draw(t, "jobs")
		stream := claiming(s, jobs)
		numbers, err := drain(stream)
		require.NoError(t, err)
		require.Len(t, numbers, len(jobs))
		require.IsIncreasing(t, numbers)
		require.LessOrEqual(t, s.Memory.Peak(), int64(limit+3*largest+16<<10))
		held.Release()
		finish(t, s, stream)
	})
}

func TestAClaimThatCanNeverFitIsRefusedBeforeAnythingIsTaken(t *testing.T) {
	s := testScope(4)
	s.MemoryLimit, s.Node = 64<<20, &Node{Name: "decode"}
	stream := claiming(s, [][]int{{64}, {65 << 20}, {64}})
	numbers, err := drain(stream)
	require.Equal(t, []int64{0}, numbers)
	require.Equal(t, MemoryError, AsError(err, InternalError).Kind)
	require.Less(t, s.Memory.Peak(), int64(1<<20))
	finish(t, s, stream)
}

func TestClosingEndsAJobThatWaitsForMemory(t *testing.T) {
	s := testScope(2)
	s.MemoryLimit = 1 << 20
	stream := claiming(s, [][]int{{2 << 20}, {2 << 20}})
	for s.WaitingClaims() == 0 {
		runtime.Gosched()
	}
	finish(t, s, stream)
	require.Zero(t, s.Memory.Peak())
}
