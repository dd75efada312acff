package hostfn

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

func planner(batchRows int) *batchPlanner {
	run := new(core.Run)
	run.Optimize, run.MemoryLimit, run.Memory = true, 1<<30, new(mem.Account)
	return newBatchPlanner(&core.Scope{Run: run, BatchFeed: new(core.BatchFeed), BatchRows: batchRows})
}

func elements(n int) *core.Chunk { return &core.Chunk{Data: column.Column{Len: n}} }

// lent returns a result as a host lends it, and its bytes.
func lent(a *mem.Account, value byte, size int) (column.Column, []byte) {
	items, item := bytes.Repeat([]byte{value}, size), column.Scalar(column.Uint8)
	return column.Shaped(a, column.TensorOf(item, column.Unknown), column.Column{Type: item, Len: size, Data: mem.Borrow(items)}, []int32{int32(size)}), items
}

func TestResultsInAnyOrderJoinWithoutACopyUnlessTheirSizesDiffer(t *testing.T) {
	for _, lastSize := range []int{core.LargeElement, core.LargeElement + 1} {
		p := planner(3)
		a, tasks := p.scope.Memory, []*batchRows{p.assign(elements(1)), p.assign(elements(1)), p.assign(elements(1))}
		parts, want := make([]*column.Column, 3), make([][]byte, 3)
		for _, i := range []int{1, 2, 0} {
			var result column.Column
			result, want[i] = lent(a, byte(i), []int{core.LargeElement, core.LargeElement, lastSize}[i])
			parts[i] = new(tasks[i].Own(a, result))
		}
		first, batch := &parts[0].Children[0].Data.Bytes[0], column.Concat(a, parts)
		for _, part := range parts {
			part.Release()
		}
		batch = column.Own(a, batch)
		require.Equal(t, bytes.Join(want, nil), batch.Children[0].Data.Bytes)
		require.Equal(t, lastSize == core.LargeElement, first == &batch.Children[0].Data.Bytes[0])
		batch.Release()
		require.Zero(t, a.Used())
	}
}

func TestTasksEndWhereBatchesWillOnceResultsAreLarge(t *testing.T) {
	p := planner(10)
	a, first := p.scope.Memory, p.assign(elements(3))
	require.Equal(t, 100, p.limit(100))
	result, _ := lent(a, 1, core.LargeElement)
	result = first.Own(a, result)
	require.Equal(t, 7, p.limit(100))

	p.noteFailure()
	p.assign(elements(7)).close()
	require.Equal(t, 1, p.limit(100), "the batch lacks the failed element")
	require.Nil(t, p.assign(elements(2)))
	require.Equal(t, 9, p.limit(100))

	first.close()
	require.Equal(t, 100, p.limit(100), "one row in ten was used")
	late, want := lent(a, 2, core.LargeElement)
	late = first.Own(a, late)
	require.Equal(t, want, late.Children[0].Data.Bytes)
	column.ReleaseAll([]column.Column{result, late})
	require.Zero(t, a.Used())
}
