package expr_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	_ "headrace/core/expr/features"
	_ "headrace/core/expr/files"
	_ "headrace/core/expr/lists"
	_ "headrace/core/expr/numbers"
	_ "headrace/core/expr/texts"
	_ "headrace/core/expr/times"
	_ "headrace/core/media/audio"
	_ "headrace/core/media/audio/features"
	_ "headrace/core/media/image"
)

func col(name string) string { return fmt.Sprintf(`{"op":"col","path":[%q]}`, name) }
func lit(text string) string { return `{"op":"literal","value":` + text + `}` }

// call writes a node. Parts that start with a brace are its operands, and the others its options.
func call(op string, parts ...string) string {
	var args []string
	options := ""
	for _, part := range parts {
		if part[0] == '{' {
			args = append(args, part)
		} else {
			options += "," + part
		}
	}
	return fmt.Sprintf(`{"op":%q,"args":[%s]%s}`, op, strings.Join(args, ","), options)
}

func treeOf(t testing.TB, text string) *expr.Tree {
	var tree expr.Tree
	require.NoError(t, json.Unmarshal([]byte(text), &tree))
	return &tree
}

func compiled(t testing.TB, text string, in *column.Type) *expr.Program {
	p, err := expr.Compile(treeOf(t, text), in)
	require.NoError(t, err)
	return p
}

// newAccount returns an account that must be empty when the test ends.
func newAccount(t testing.TB) *mem.Account {
	a := new(mem.Account)
	t.Cleanup(func() { require.Zero(t, a.Used(), "a reference was not released") })
	return a
}

// table consumes columns, and names them x, y and z.
func table(t testing.TB, columns ...column.Column) *column.Column {
	fields := make([]column.Field, len(columns))
	for i := range columns {
		fields[i] = column.Field{Name: "xyz"[i : i+1], Type: columns[i].Type}
	}
	c := &column.Column{Type: column.StructOf(fields, false), Len: columns[0].Len, Children: columns}
	t.Cleanup(c.Release)
	return c
}

func lists(a *mem.Account, items column.Column, offsets ...int64) column.Column {
	return column.Column{Type: column.ListOf(items.Type), Len: len(offsets) - 1,
		Offsets: mem.Copy(a, offsets), Children: []column.Column{items}}
}

func evaluated(t testing.TB, a *mem.Account, text string, in *column.Column) *column.Column {
	out, err := compiled(t, text, in.Type).Run(a, in, nil, nil)
	require.NoError(t, err)
	t.Cleanup(out.Release)
	return &out
}

func TestMalformedPlansAreRefused(t *testing.T) {
	x := col("x")
	for text, want := range map[string]string{
		`7`:                                         "is not an expression",
		call("plus", x, x):                          `no expression "plus"`,
		call("add", x):                              `takes 2 in "args"`,
		call("abs", x, `"size":1`):                  `no argument "size"`,
		call("resize", x, `"size":4`, `"p":1`):      `no argument "p"`,
		call("cast", x):                             `needs the argument "dtype"`,
		call("cast", x, `"dtype":"real"`):           `"real" is not a dtype`,
		call("pad_to", x, `"n":1.5`):                "n cannot be 1.5",
		call("pad_to", x, `"n":-1`):                 "cannot be -1",
		call("resize", x, `"size":-1`):              "resize",
		call("reshape", x, `"shape":[-1,-1]`):       "is not a shape",
		call("reshape", x, `"shape":[65536,65536]`): "too large",
		call("slice", x, `"step":0`):                "step cannot be 0",
		call("bucketize", x, `"boundaries":[2,1]`):  "must ascend",
		call("hash_bucket", x, `"n":0`):             "at least one bucket",
		call("dict", x, x, `"names":["a","a"]`):     "used twice",
		call("dict", x, `"names":[]`):               "0 names for 1",
		call("abs", call("tuple", x)):               "cannot be a tuple",
		call("stack"):                               "at least one",
		lit(`[[1],[2,3]]`):                          "equal lengths",
		lit(`[1,null]`):                             "cannot be null",
		lit(`[1,"a"]`):                              "cannot stand for",
		lit(`1e999`):                                "does not fit",
	} {
		var tree expr.Tree
		err := json.Unmarshal([]byte(text), &tree)
		if err == nil {
			err = tree.Check()
		}
		require.ErrorContains(t, err, want, text)
	}
}

func TestRandomStepsDrawInTheOrderWritten(t *testing.T) {
	a := newAccount(t)
	pixels := column.Make(a, column.TensorOf(column.Scalar(column.Uint8), 2, 2, 3), 2)
	in := table(t, pixels)
	first := call("random_flip", call("random_crop", col("x"), `"size":1`, `"seed":7`))
	text := call("tuple", first, call("random_flip", col("x"), `"seed":9`))
	require.Equal(t, []*int64{new(int64(7)), nil, new(int64(9))}, treeOf(t, text).Seeds())

	var drawn [][2]int
	out, err := compiled(t, text, in.Type).Run(a, in, func(step, row int) uint64 {
		drawn = append(drawn, [2]int{step, row})
		return 0
	}, nil)
	require.NoError(t, err)
	out.Release()
	require.Equal(t, [][2]int{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {2, 0}, {2, 1}}, drawn)
}

func TestReferencesAreNotCopiedAndResultsLandInTheirTargets(t *testing.T) {
	a := newAccount(t)
	in := table(t, column.FromValues(a, column.Int32, []int32{1, 2, 3}))
	x := col("x")
	p := compiled(t, call("tuple", x, call("add", x, lit("1")), call("reshape", x, `"shape":[1]`)), in.Type)
	require.Len(t, p.Targets(), 2)
	var into []column.Column
	for _, target := range p.Targets() {
		into = append(into, column.Make(a, target, in.Len))
	}
	out, err := p.Run(a, in, nil, into)
	require.NoError(t, err)
	defer out.Release()
	for i, want := range []*column.Column{&in.Children[0], &into[0], &into[1]} {
		require.Same(t, &want.Flat().Data.Bytes[0], &out.Children[i].Flat().Data.Bytes[0])
	}
	column.ReleaseAll(into)
	require.Equal(t, []int32{2, 3, 4}, mem.View[int32](out.Children[1].Data))
	require.Equal(t, []int32{1, 2, 3}, mem.View[int32](out.Children[2].Flat().Data))
}

func TestBadRowsAreNamedAndLeakNothing(t *testing.T) {
	a := newAccount(t)
	numbers := func() column.Column { return column.FromValues(a, column.Int64, []int64{1, 2, 3, 4, 5}) }
	in := table(t, lists(a, numbers(), 0, 2, 5), lists(a, numbers(), 0, 2, 4),
		column.FromStrings(a, column.Bytes, []string{"1", "\xff"}))
	for text, want := range map[string]string{
		call("add", col("x"), col("y")):             `field ["x"] cannot be combined`,
		call("stack", col("x"), col("y")):           `field ["y"] has shape [2]`,
		call("pad_to", col("x"), `"n":2`):           `field ["x"] has length 3`,
		call("reshape", col("x"), `"shape":[2,-1]`): `field ["x"] has 3 values`,
		call("cast", col("z"), `"dtype":"string"`):  `field ["z"] is not UTF-8`,
		call("cast", col("z"), `"dtype":"int8"`):    `field ["z"] has the text`,
	} {
		_, err := compiled(t, call("tuple", call("abs", col("x")), text), in.Type).Run(a, in, nil, nil)
		var bad *column.RowError
		require.ErrorAs(t, err, &bad)
		require.Equal(t, 1, bad.Row)
		require.ErrorContains(t, err, want)
	}
	_, err := compiled(t, call("decode_image", col("z")), in.Type).Run(a, in, nil, nil)
	require.ErrorContains(t, err, `field ["z"] `)
}

func TestFloatsBeyondAnIntegerTypeGiveItsNearestEnd(t *testing.T) {
	a := newAccount(t)
	in := table(t, column.FromValues(a, column.Float64, []float64{math.NaN(), math.Inf(-1), -1.9, 1.9, 0x1p63, 0x1p64}))
	cast := func(dtype string) mem.Buffer {
		return evaluated(t, a, call("cast", col("x"), fmt.Sprintf(`"dtype":%q`, dtype)), in).Data
	}
	require.Equal(t, []int8{0, -128, -1, 1, 127, 127}, mem.View[int8](cast("int8")))
	require.Equal(t, []int64{0, math.MinInt64, -1, 1, math.MaxInt64, math.MaxInt64}, mem.View[int64](cast("int64")))
	require.Equal(t, []uint64{0, 0, 0, 1, 1 << 63, math.MaxUint64}, mem.View[uint64](cast("uint64")))
}

func TestWithColumnsReplacesInPlaceAndReadsTheOldValues(t *testing.T) {
	a := newAccount(t)
	in := table(t, column.FromValues(a, column.Int8, []int8{3}), column.FromValues(a, column.Int8, []int8{5}))
	out := evaluated(t, a, call("with_columns", call("add", col("x"), col("y")), lit("0.5"), `"names":["sum","x"]`), in)
	require.Equal(t, `{"x": float64, "y": int8, "sum": int8}`, out.Type.String())
	require.Equal(t, []float64{0.5}, mem.View[float64](out.Children[0].Data))
	require.Equal(t, []int8{8}, mem.View[int8](out.Children[2].Data))
}

func TestNullListsPropagateUntilTheyAreFilled(t *testing.T) {
	a := newAccount(t)
	items := column.FromValues(a, column.Float32, []float32{1, 2, 3})
	items.Valid = mem.Copy(a, []byte{1, 0, 1})
	rows := lists(a, items, 0, 2, 3, 3)
	rows.Valid = mem.Copy(a, []byte{1, 0, 1})
	in, x := table(t, rows), col("x")
	for text, want := range map[string][3]string{
		call("add", x, lit("1")):                                {"[2](2 null )", "null", "[0]()"},
		call("fill_null", x, lit("7")):                          {"[2](1 7 )", "[0]()", "[0]()"},
		call("fill_null", x, lit("[8,9]")):                      {"[2](1 null )", "[2](8 9 )", "[0]()"},
		call("fill_null", x, lit("[]")):                         {"[2](1 null )", "[0]()", "[0]()"},
		call("is_null", x):                                      {"00", "01", "00"},
		call("cast", call("length", x), `"dtype":"float32"`):    {"2", "null", "0"},
		call("fill_null", call("pad_to", x, `"n":2`), lit("5")): {"[2](1 5 )", "[2](5 5 )", "[2](0 0 )"},
	} {
		out := evaluated(t, a, text, in)
		require.Equal(t, want, [3]string{show(out, 0), show(out, 1), show(out, 2)}, text)
	}
}

func TestAFieldOfANullStructIsNull(t *testing.T) {
	a := newAccount(t)
	inner := table(t, column.FromValues(a, column.Float32, []float32{1, 2})).Retain()
	inner.Valid = mem.Copy(a, []byte{1, 0})
	in := table(t, inner)
	for _, text := range []string{`{"op":"col","path":["x","x"]}`, call("get", col("x"), `"key":"x"`)} {
		out := evaluated(t, a, text, in)
		require.Equal(t, []string{"1", "null"}, []string{show(out, 0), show(out, 1)})
	}
}

func TestAProgramRunsConcurrently(t *testing.T) {
	a := newAccount(t)
	in := table(t, column.FromValues(a, column.Int64, slices.Repeat([]int64{20}, 1000)))
	p := compiled(t, call("add", call("mul", col("x"), lit("2")), lit("2")), in.Type)
	want := slices.Repeat([]int64{42}, 1000)
	failures := make([]error, 8)
	var group sync.WaitGroup
	for i := range failures {
		group.Go(func() {
			for range 100 {
				out, err := p.Run(a, in, nil, nil)
				if err != nil || !slices.Equal(want, mem.View[int64](out.Data)) {
					failures[i] = errors.Join(err, errors.New("wrong result"))
				}
				out.Release()
			}
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(failures...))
}
