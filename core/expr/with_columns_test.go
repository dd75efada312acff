package expr_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func TestATreeIsCompiledOnceForEachType(t *testing.T) {
	a, tree := newAccount(t), treeOf(t, call("add", col("x"), lit("1")))
	programs := map[*expr.Program]bool{}
	for range 3 {
		for _, in := range []column.Column{
			column.FromValues(a, column.Int8, []int8{1}), column.FromValues(a, column.Int64, []int64{1}),
		} {
			p, err := expr.Compile(tree, table(t, in).Type)
			require.NoError(t, err)
			programs[p] = true
		}
	}
	require.Len(t, programs, 2)
}

// An epoch of a chain compiles it and runs it. Every allocation is counted, in bytes, since a list of
// all the columns for each step would be only one more allocation a step.
func TestTheWorkOfAChainOfWithColumnsIsLinear(t *testing.T) {
	a := newAccount(t)
	in := table(t, column.FromValues(a, column.Int64, []int64{5}))
	bytesForEpoch := func(steps int) float64 {
		trees := make([]*expr.Tree, steps)
		for i := range trees {
			trees[i] = treeOf(t, call("with_columns", call("add", col("x"), lit(fmt.Sprint(i))), fmt.Sprintf(`"names":["c%d"]`, i)))
		}
		epoch := func() {
			p, err := expr.Compile(trees[steps-1].After(trees[:steps-1]), in.Type)
			require.NoError(t, err)
			out, err := p.Run(a, in, nil, nil)
			require.NoError(t, err)
			require.Len(t, out.Children, steps+1)
			out.Release()
		}
		epoch()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		epoch()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	require.Less(t, bytesForEpoch(600)/bytesForEpoch(150), 6.0) // 4 if linear, and 16 if quadratic.
}
