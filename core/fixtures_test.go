package core

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/tune"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// settled runs a test under a fake clock, where synctest.Wait returns once every stage is blocked.
// It is for stages of one worker: others queue on a mutex, which synctest would wait on for ever.
func settled(t *testing.T, test func(*testing.T)) {
	// An allocation starts the pool's timer unless it is running, and it must not start on that clock.
	defer new(mem.Account).Alloc(1).Release()
	synctest.Test(t, test)
}

func testScope(threads int) *Scope {
	root := &Node{Properties: Properties{Options: Options{Threads: &threads}}}
	root.original = root
	run := newRun(root, RunOptions{})
	s := &Scope{Run: run, Stage: &tune.Stage{}, Ahead: true}
	run.tuner.Watch(s.Stage, &root.original.history)
	s.Context, run.abort = context.WithCancelCause(context.Background())
	return s
}

// finish closes a stream as its consumer would, and checks that it left no memory in use.
func finish(t require.TestingT, s *Scope, stream interface{ Close() }) {
	s.abort(ErrClosed)
	stream.Close()
	require.Zero(t, s.Memory.Used(), "bytes left in use")
	require.True(t, s.Idle(), "bytes left granted")
}

// counted returns the chunk of n numbers from first on, each marked with the count so far.
func counted(a *mem.Account, first int64, n int) *Chunk {
	c := &Chunk{Data: column.Make(a, column.Scalar(column.Int64), n), Mark: Counting(first)}
	c.Tags, _ = MakeTags(a, n)
	for i := range n {
		mem.View[int64](c.Data.Data)[i] = first + int64(i)
	}
	return c
}

// numbersOf consumes a chunk.
func numbersOf(c *Chunk) []int64 {
	defer c.Release()
	return append([]int64{}, mem.View[int64](c.Data.Data)...)
}

// drain returns what comes before a stream's first error, and that error unless it is io.EOF.
func drain(stream Stream) ([]int64, error) {
	for numbers := []int64{}; ; {
		c, err := stream.Next()
		if err == io.EOF {
			return numbers, nil
		} else if err != nil {
			return numbers, err
		}
		numbers = append(numbers, numbersOf(c)...)
	}
}

// upTo returns the numbers below n.
func upTo(n int64) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}
