package column_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"
)

func TestGatherAndConcatKeepEachRow(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		typ := columntest.Type(t)
		var sources []*column.Column
		var picks []column.Pick
		all := []any{}
		for source := range rapid.IntRange(1, 3).Draw(t, "sources") {
			c := columntest.Column(t, a, typ, rapid.IntRange(0, 6).Draw(t, "rows"))
			defer c.Release()
			for row := range c.Len {
				picks = append(picks, column.PickOf(source, row))
			}
			sources, all = append(sources, &c), append(all, columntest.Values(&c)...)
		}
		joined := column.Concat(a, sources)
		defer joined.Release()
		require.Equal(t, all, columntest.Values(&joined))

		picks = rapid.Permutation(append(picks, picks...)).Draw(t, "picks")
		gathered := column.Gather(a, sources, picks)
		defer gathered.Release()
		require.Equal(t, len(picks), gathered.Len)
		for i, got := range columntest.Values(&gathered) {
			require.Equal(t, columntest.Values(sources[picks[i].Source()])[picks[i].Row()], got)
		}
	})
}

func TestAnOwnedSliceHasItsRowsAndNoMore(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		c := columntest.Column(t, a, columntest.Type(t), 6)
		defer c.Release()
		from := rapid.IntRange(0, 6).Draw(t, "from")
		to := rapid.IntRange(from, 6).Draw(t, "to")
		owned := column.Own(a, c.Slice(from, to))
		defer owned.Release()
		require.Equal(t, columntest.Values(&c)[from:to], columntest.Values(&owned))
		require.Equal(t, c.SizeOf(from, to), owned.Size())
		start, _ := owned.Span(0, owned.Len)
		require.Zero(t, start)
		require.True(t, owned.Data.Exclusive() && owned.Offsets.Exclusive() && owned.Valid.Exclusive())
	})
}

func TestNotationReadsBack(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		typ := columntest.Type(t)
		// The space keeps the text from being found among the interned types.
		parsed, err := column.ParseType([]byte(" " + typ.Notation()))
		require.NoError(t, err)
		require.Same(t, typ, parsed)
	})
}

func TestNullsHaveAnyType(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		c := column.Nulls(a, columntest.Type(t), 3)
		defer c.Release()
		picked := column.Gather(a, []*column.Column{&c}, []column.Pick{2, 0})
		defer picked.Release()
		require.Equal(t, []any{nil, nil}, columntest.Values(&picked))
	})
}

func TestAnIntegerConvertsExactlyOrNotAtAll(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		v := rapid.Int64().Draw(t, "value")
		c := column.FromValues(a, column.Int64, []int64{v})
		defer c.Release()
		_, accuracy := new(big.Float).SetInt64(v).Float64()
		for kind, fits := range map[column.Kind]bool{
			column.Int8: v == int64(int8(v)), column.Uint32: 0 <= v && v <= math.MaxUint32, column.Uint64: v >= 0,
			column.Float64: accuracy == big.Exact,
		} {
			there, err := column.Convert(a, &c, column.Scalar(kind))
			if require.Equal(t, fits, err == nil, "%d as %s", v, kind); fits {
				back, err := column.Convert(a, &there, c.Type)
				require.NoError(t, err)
				require.Equal(t, []int64{v}, slices.Clone(mem.View[int64](back.Data)))
				there.Release()
				back.Release()
			}
		}
	})
}

func TestADecimalBecomesTheNearestFloat(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		v, scale := rapid.Int64().Draw(t, "unscaled"), rapid.IntRange(-5, 30).Draw(t, "scale")
		c := column.Column{Type: column.DecimalOf(38, scale), Len: 1, Data: mem.Borrow([]int64{v, v >> 63})}
		floats := column.DecimalsAsFloats(a, &c)
		defer floats.Release()
		want, err := strconv.ParseFloat(fmt.Sprintf("%de%d", v, -scale), 64)
		require.NoError(t, err)
		require.Equal(t, want, mem.View[float64](floats.Data)[0])
	})
}
