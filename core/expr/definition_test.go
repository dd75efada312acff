package expr_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/plan"
)

// These two are defined as another kind of media would define its own.
func init() {
	expr.Register(
		expr.Definition{Name: "roll_dice", Operands: 1, Op: &rollDice{Sides: 1 << 40}},
		expr.Definition{Name: "with_model", Operands: 1, Op: &withModel{}},
	)
}

// rollDice gives a list of as many rolls as its operand says.
type rollDice struct {
	Sides int `json:"sides"`
	expr.Draws
}

func (o *rollDice) Compile(c *expr.Call) (*expr.Value, error) {
	t := column.ListOf(column.Scalar(column.Int64))
	return c.Operands[0].Widen().Derive(t, func(r *expr.Run, counts *column.Column, dst mem.Buffer) (column.Column, error) {
		out, err := kernel.NewRowWriter(r.Account, t, counts.Len, dst)
		if err != nil {
			return column.Column{}, err
		}
		defer out.Release()
		for row, count := range mem.View[int64](counts.Data) {
			memory, err := out.Next([]int{int(count)})
			if err != nil {
				return column.Column{}, err
			}
			g, rolls := o.Generator(r, row), mem.View[int64](mem.Buffer{Bytes: memory})
			for i := range rolls {
				rolls[i] = int64(g.Below(o.Sides))
			}
		}
		return out.Column(), nil
	}), nil
}

// withModel has an argument that is too large to spell out, and costly to load.
type withModel struct {
	Model model `json:"model" expr:"required"`
}

type model map[string]int

func (m model) Identity() string { return fmt.Sprint(len(m), " words") }

var modelsLoaded atomic.Int64

func (*withModel) Check(*expr.Node) error {
	modelsLoaded.Add(1)
	return nil
}

func (*withModel) Compile(c *expr.Call) (*expr.Value, error) { return c.Operands[0], nil }

// rolls runs a list-valued expression over the numbers 0 to 19, after the given steps.
func rolls(t *testing.T, before, expression string, options core.RunOptions) (rows [][]int64) {
	root, err := plan.Parse(fmt.Appendf(nil, `{"version":1,"default_seed":1,"steps":[{"op":"range","stop":20},%s
		{"op":"map","expressions":%s}]}`, before, expression), nil)
	require.NoError(t, err)
	defer root.Release()
	it, err := core.NewIterator(root, options)
	require.NoError(t, err)
	defer it.Close()
	for {
		next, err := it.Next(time.Minute)
		if errors.Is(err, io.EOF) {
			return rows
		}
		require.NoError(t, err)
		for row := range next.Rows.Len {
			from, to := next.Rows.Span(row, row+1)
			rows = append(rows, append([]int64{}, mem.View[int64](next.Rows.Children[0].Data)[from:to]...))
		}
		next.Rows.Release()
	}
}

const whole = `{"op":"col"}`

func TestAnyExpressionDrawsFromItsSeedTheEpochAndTheKey(t *testing.T) {
	dice, seeded := call("roll_dice", whole), call("roll_dice", whole, `"seed":7`)
	first, otherSeed := rolls(t, "", dice, core.RunOptions{}), core.RunOptions{DefaultSeed: new(int64(2))}
	require.Len(t, first[19], 19)
	require.NotEqual(t, first[18], first[19][:18])

	require.Equal(t, first, rolls(t, "", dice, core.RunOptions{ChunkRows: 3}))
	require.Equal(t, first[5:], rolls(t, `{"op":"skip","n":5},`, dice, core.RunOptions{}))
	require.NotEqual(t, first, rolls(t, "", dice, core.RunOptions{Epoch: 1}))
	require.NotEqual(t, first, rolls(t, "", dice, otherSeed))

	own := rolls(t, "", seeded, core.RunOptions{})
	require.NotEqual(t, first, own)
	require.Equal(t, own, rolls(t, "", seeded, otherSeed))
	require.ElementsMatch(t, own, rolls(t, `{"op":"shuffle"},`, seeded, core.RunOptions{}))
}

func TestAnyExpressionCanShareItsDraw(t *testing.T) {
	differs := func(dice string) bool {
		return slices.ContainsFunc(slices.Concat(rolls(t, "", call("sub", dice, dice), core.RunOptions{})...), func(x int64) bool { return x != 0 })
	}
	require.True(t, differs(call("roll_dice", whole)))
	require.False(t, differs(call("roll_dice", whole, `"draw":0`)))
}

func TestADefaultAppliesOnlyWhereNoArgumentIsGiven(t *testing.T) {
	require.Equal(t, []int64{0, 0, 0}, rolls(t, "", call("roll_dice", whole, `"sides":1`), core.RunOptions{})[3])
	require.NotContains(t, rolls(t, "", call("roll_dice", whole, `"sides":null`), core.RunOptions{})[3], int64(0))

	crop := func(scale string) string {
		return treeOf(t, call("random_resized_crop", whole, `"size":8`, `"scale":`+scale)).Identity()
	}
	require.Equal(t, "random_resized_crop(col(), scale=[0.5, 0.6], size=8)", crop("[0.5,0.6]"))
	require.Equal(t, "random_resized_crop(col(), size=8)", crop("[0.08,1]"))
}

func TestALargeArgumentIsLoadedOnceAndGivesItsOwnIdentity(t *testing.T) {
	before := modelsLoaded.Load()
	tree := treeOf(t, call("with_model", whole, `"model":{"a":0,"b":1}`))
	for _, k := range []column.Kind{column.String, column.Bytes} {
		_, err := expr.Compile(tree, column.Scalar(k))
		require.NoError(t, err)
	}
	require.Equal(t, before+1, modelsLoaded.Load())
	require.Equal(t, "with_model(col(), model=2 words)", tree.Identity())
}

func TestANameCannotBeDefinedTwice(t *testing.T) {
	require.PanicsWithValue(t, "the expression add is defined twice", func() { expr.Register(expr.Definition{Name: "add"}) })
}

func TestOnlyExpressionsThatStayOutsideJSONValuesTakeThem(t *testing.T) {
	value, list := column.JSON(), column.ListOf(column.JSON())
	for text, takes := range map[string][]*column.Type{
		call("is_null", whole):              {value, list},
		call("length", whole):               {list},
		call("slice", whole, `"stop":1`):    {list},
		call("get", whole, `"key":0`):       {list},
		call("get", whole, `"key":"role"`):  nil,
		call("hash_bucket", whole, `"n":2`): nil,
	} {
		for _, in := range []*column.Type{value, list} {
			if _, err := expr.Compile(treeOf(t, text), in); slices.Contains(takes, in) {
				require.NoError(t, err, text)
			} else {
				require.ErrorContains(t, err, "holds JSON values", text)
			}
		}
	}
}
