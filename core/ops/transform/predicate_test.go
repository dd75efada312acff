package transform_test

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops/transform"
	"headrace/core/plan"
	"headrace/core/traits"
)

// firstMatch yields the first element for which its predicate holds, and ends.
type firstMatch struct{ transform.Predicate }

func (f *firstMatch) Traits() traits.Set          { return traits.Set{Code: f.Code()} }
func (f *firstMatch) Describe(n *core.Node) error { return f.Check(n) }

func (f *firstMatch) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return f.Test(s, at, func(c *core.Chunk, verdicts transform.Verdicts, emit core.Emit) error {
		for i := range c.Len() {
			if verdicts.Holds(i) {
				emit(c.Slice(i, i+1))
				return io.EOF
			}
		}
		return nil
	})
}

// forgetful leaves its function out of its traits.
type forgetful struct{ firstMatch }

func (*forgetful) Traits() traits.Set { return traits.Set{} }

// afterEndlessNumbers returns a step whose input counts up to 1,000 again and again.
func afterEndlessNumbers(t *testing.T, op core.Op, arguments string) (*core.Node, error) {
	input, err := plan.Parse([]byte(`{"version": 1, "steps": [{"op": "range", "stop": 1000}, {"op": "repeat"}]}`), nil)
	require.NoError(t, err)
	defer input.Release()
	require.NoError(t, plan.DecodeStrictly([]byte(arguments), op))
	return core.NewNode("first_match", op, input)
}

// serve is a host whose function fails for 3 and 501, and otherwise tells whether a number is 500 or more.
func serve(w *core.Worker) {
	for task, err := w.NextTask(core.Forever); err == nil; task, err = w.NextTask(core.Forever) {
		for _, x := range mem.View[int64](task.Args.Data) {
			if x == 3 || x == 501 {
				_ = w.Post(core.Reply{Failure: core.Errorf(core.FunctionError, "no verdict")})
			} else {
				_ = w.Post(core.Reply{Rows: column.FromValues(w.Memory, column.Bool, []uint8{uint8(min(x/500, 1))})})
			}
		}
		task.Args.Release()
	}
}

// outcomes runs a dataset of numbers to its end, and checks that it leaves no memory in use.
func outcomes(t *testing.T, n *core.Node, chunkRows int) (got []string) {
	it, err := core.NewIterator(n, core.RunOptions{ChunkRows: chunkRows})
	require.NoError(t, err)
	var host sync.WaitGroup
	host.Go(func() {
		for event, err := it.Host.NextEvent(core.Forever); err == nil; event, err = it.Host.NextEvent(core.Forever) {
			host.Go(func() { serve(event.Worker) })
		}
	})
	for len(got) < 10 {
		d, err := it.Next(core.Forever)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			got = append(got, "failed")
			continue
		}
		got = append(got, fmt.Sprint(mem.View[int64](d.Rows.Data)))
		d.Rows.Release()
	}
	it.Close()
	host.Wait()
	assert.Zero(t, it.Memory.Used())
	return got
}

func TestAChoiceCanEndAnEndlessStreamAndLaterFailuresAreDropped(t *testing.T) {
	for arguments, want := range map[string][]string{
		`{"expression": {"op": "ge", "args": [{"op": "col"}, {"op": "literal", "value": 500}]}}`: {"[500]"},
		`{"function": {"slot": 0, "name": "f"}}`:                                                 {"failed", "[500]"},
	} {
		n, err := afterEndlessNumbers(t, &firstMatch{}, arguments)
		require.NoError(t, err)
		for _, chunkRows := range []int{0, 1, 7} {
			assert.Equal(t, want, outcomes(t, n, chunkRows), "%s in chunks of %d", arguments, chunkRows)
		}
		n.Release()
	}
}

func TestAFunctionThatTheTraitsLeaveOutIsRefused(t *testing.T) {
	_, err := afterEndlessNumbers(t, &forgetful{}, `{"function": {"slot": 0, "name": "f"}}`)
	require.ErrorContains(t, err, "its traits do not say what that returns")
}
