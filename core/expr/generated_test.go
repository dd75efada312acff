package expr_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

type generator struct {
	*rand.Rand
	account *mem.Account
}

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// numbers mixes random bits with small values and the ends of the range.
func (g generator) numbers(t *column.Type, n int) column.Column {
	c, k := column.Make(g.account, t, n), t.Kind
	for i := range n {
		small := uint64(g.IntN(7) - 2)
		if k.Numeric() {
			small = expr.Constant(column.Int64, small).Cast(k).Bits
		}
		bits := oneOf(g, g.Uint64(), small, small, vector.Ones(k), vector.Ones(k)>>1, vector.Ones(k)>>1+1)
		if k == column.Bool {
			bits &= 1
		}
		copy(c.Data.Bytes[i*k.Width():][:k.Width()], binary.LittleEndian.AppendUint64(nil, bits))
	}
	return c
}

func (g generator) typ() *column.Type {
	item := column.Scalar(column.Kind(g.IntN(int(column.Float64) + 1)))
	item = oneOf(g, item, item, item, item, column.Scalar(column.String), column.TimeOf(column.Datetime, oneOf(g, "D", "s", "ms")))
	return oneOf(g, item, item, item, column.ListOf(item), column.ListOf(item), column.ListOf(column.ListOf(item)),
		column.TensorOf(item, 2), column.TensorOf(item, 3, 1), column.TensorOf(item, 0), column.ListOf(column.TensorOf(item, 2)),
		column.TensorOf(item, column.Unknown), column.TensorOf(item, column.Unknown, 2))
}

func (g generator) column(t *column.Type, n int) (c column.Column) {
	switch {
	case t.Kind == column.String:
		words := make([]string, n)
		for i := range words {
			words[i] = oneOf(g, "", "1", "2", "23")
		}
		c = column.FromStrings(g.account, t.Kind, words)
	case t.Elem == nil:
		c = g.numbers(t, n)
	default:
		c = column.Column{Type: t, Len: n}
		rows := kernel.ShapeList{Type: t}
		for range n {
			shape := kernel.EmptyShape(t, nil)
			if kernel.ShapeOf(t)[0] == column.Unknown {
				shape[0] = oneOf(g, 0, 1, 1, 2, 2, 2, 2, 3)
			}
			rows.Add(shape)
		}
		rows.Describe(g.account, &c)
		_, count := c.Span(0, n)
		c.Children = []column.Column{g.column(t.Elem, count)}
	}
	if n > 0 && g.IntN(3) == 0 {
		c.Valid = g.account.Alloc(n)
		for i := range n {
			c.Valid.Bytes[i] = oneOf[byte](g, 0, 1, 1, 255)
		}
	}
	return c
}

func (g generator) expression(depth int) string {
	if depth == 0 || g.IntN(6) == 0 {
		return oneOf(g, col("x"), col("y"), col("z"), lit(oneOf(g, "0", "2", "1.5", `"1"`, "true", "[1,2]", "[]")))
	}
	if g.IntN(25) == 0 {
		return g.featuresOf(g.expression(depth - 1))
	}
	form := oneOf(g, "add", "sub", "mul", "div", "floor_div", "mod", "maximum", "clip", "neg", "abs", "log1p",
		"eq", "ne", "lt", "ge", "and", "or", "not", "as_mask", `transpose "axes":[0]`, "where", "where", "fill_null", "fill_null", "is_null", "length", "stack",
		"concat", "concat",
		`cast "dtype":"int16"`, `cast "dtype":"float16"`, `cast "dtype":"bfloat16"`, `cast "dtype":"bytes"`,
		`cast "dtype":"datetime64[ms]"`, `get "key":-1`, `slice "start":1`, `slice "step":-2`, `pad_to "n":3`,
		`reshape "shape":[-1,1]`, `reshape "shape":[2]`, `reshape "shape":[]`, `one_hot "depth":2`,
		`bucketize "boundaries":[0,1.5]`, `hash_bucket "n":5`, `lookup "vocabulary":[1,2]`, `lookup "vocabulary":["1"]`,
		`lookup "vocabulary":["","1","2"] "strict":true`, `parse_json "dtypes":{"list":"int8"}`, `decode_npy "dtype":"int8" "shape":[2]`,
		"log", "exp", "sqrt", "pow", `multi_hot "depth":3`, `cross_hashed "num_buckets":7`, "lower", "strip", "split", `split "separator":"2"`,
		`contains "pattern":"2\\d"`, `extract "pattern":"2(3)?"`, `to_datetime "format":"%d"`, `to_datetime "unit":"s"`, "hour", "year",
		`tz_localize "tz":"Europe/Paris"`, `tz_convert "tz":"+05:30"`, "total_seconds",
		`as_audio "sample_rate":2`, `resample "sample_rate":3`, `crop_audio "seconds":1`, "audio_duration",
		`tokenize "tokenizer":"testdata/tokenizer.json"`, `token_type_ids "tokenizer":"testdata/tokenizer.json" "max_length":3`)
	parts := strings.Fields(form)
	for range g.operands(parts[0]) {
		parts = append(parts, g.expression(depth-1))
	}
	return call(parts[0], parts[1:]...)
}

// featuresOf takes any numbers for audio.
func (g generator) featuresOf(numbers string) string {
	audio := call("as_audio", call("cast", numbers, `"dtype":"float32"`), `"sample_rate":2000`)
	parts := strings.Fields(oneOf(g, `spectrogram "n_fft":3`, `log_mel "n_fft":4 "n_mels":2 "top_db":9`,
		`kaldi_fbank "num_mel_bins":3 "frame_length":1 "frame_shift":1 "subtract_mean":true`))
	return call(parts[0], append(parts[1:], audio)...)
}

func (g generator) operands(name string) int {
	switch name {
	case "stack", "concat":
		return 1 + g.IntN(3)
	case "cross_hashed":
		return 2 + g.IntN(2)
	case "tokenize", "token_type_ids":
		return 1 + g.IntN(2)
	case "clip", "where":
		return 3
	case "add", "sub", "mul", "div", "floor_div", "mod", "pow", "maximum", "eq", "ne", "lt", "ge", "and", "or", "fill_null":
		return 2
	}
	return 1
}

// show writes a row so that equal values give equal text, whatever lies beneath a null or in a NaN.
func show(c *column.Column, row int) string {
	from, to := c.Span(row, row+1)
	switch k := c.Type.Kind; {
	case c.IsNull(row):
		return "null"
	case c.Type.Elem != nil:
		text := fmt.Sprint(c.AxesAt(row, nil), "(")
		for i := from; i < to; i++ {
			text += show(&c.Children[0], i) + " "
		}
		return text + ")"
	case k.Float():
		var word [8]byte
		copy(word[:], c.Data.Bytes[from:to])
		return fmt.Sprint(math.Float64frombits(expr.Constant(k, binary.LittleEndian.Uint64(word[:])).Cast(column.Float64).Bits))
	}
	return fmt.Sprintf("%x", c.Data.Bytes[from:to])
}

func requireWellFormed(t *testing.T, c *column.Column, typ *column.Type) {
	require.Same(t, typ, c.Type)
	require.True(t, !c.Valid.Present() || len(c.Valid.Bytes) == c.Len)
	require.Equal(t, typ.VariableShape(), c.Dims.Present())
	_, end := c.Span(0, c.Len)
	switch {
	case typ.Elem == nil:
		require.True(t, len(c.Data.Bytes) == end || kernel.IsText(typ.Kind) && len(c.Data.Bytes) > end)
		return
	case typ.FixedShape():
		require.Equal(t, end, c.Children[0].Len)
	}
	for row := range c.Len {
		shape := c.AxesAt(row, nil)
		from, to := c.Span(row, row+1)
		require.Equal(t, column.Product(shape), to-from)
		for axis, d := range typ.Shape {
			require.True(t, d == column.Unknown || d == shape[axis])
		}
	}
	requireWellFormed(t, &c.Children[0], typ.Elem)
}

// The engine cuts its input into chunks as it likes, and runs rows again alone to isolate an error.
func TestARowsResultDoesNotDependOnItsNeighbours(t *testing.T) {
	for seed := range uint64(12_000) {
		g := generator{rand.New(rand.NewPCG(seed, 0)), new(mem.Account)}
		text, n := g.expression(1+g.IntN(3)), oneOf(g, 0, 1, 4, 4, 4, 35)
		types := []column.Field{{Name: "x", Type: g.typ()}, {Name: "y", Type: g.typ()}, {Name: "z", Type: g.typ()}}
		in := column.Column{Type: column.StructOf(types, false), Len: n}
		p, err := expr.Compile(treeOf(t, text), in.Type)
		if err != nil {
			continue
		}
		for _, f := range types {
			in.Children = append(in.Children, g.column(f.Type, n))
		}
		context := fmt.Sprint(seed, " ", text, " on ", in.Type)
		var into []column.Column
		for _, target := range p.Targets() {
			into = append(into, column.Make(g.account, target, n))
		}
		whole, err := p.Run(g.account, &in, nil, into)
		if err == nil {
			requireWellFormed(t, &whole, p.Type())
		}
		for row := range n {
			one := in.Slice(row, row+1)
			alone, errAlone := p.Run(g.account, &one, nil, nil)
			if err == nil {
				require.NoError(t, errAlone, context)
				requireWellFormed(t, &alone, p.Type())
				require.Equal(t, show(&alone, 0), show(&whole, row), context)
			} else if err.(*column.RowError).Row == row {
				require.EqualError(t, errAlone, err.Error(), context)
			}
			column.ReleaseAll([]column.Column{one, alone})
		}
		column.ReleaseAll(append(into, in, whole))
		require.Zero(t, g.account.Used(), context)
	}
}

func TestVectorAndPortableLoopsAgree(t *testing.T) {
	if !vector.UseAVX2 {
		t.Skip("this processor has no AVX2")
	}
	defer func() { vector.UseAVX2 = true }()
	g := generator{rand.New(rand.NewPCG(1, 0)), newAccount(t)}
	x, y := col("x"), col("y")
	texts := []string{call("where", x, x, y), call("neg", x), call("abs", x), call("log1p", x), call("div", x, lit("255")),
		call("log", x), call("exp", x), call("sqrt", x), call("pow", x, lit("1.7")), call("pow", x, call("abs", call("div", y, lit("3"))))}
	for op := range strings.FieldsSeq("add sub mul div floor_div mod minimum maximum eq ne lt le and or xor") {
		texts = append(texts, call(op, x, y))
	}
	for k := range column.Float64 + 1 {
		texts = append(texts, call("cast", x, fmt.Sprintf(`"dtype":"%s"`, k)))
	}
	for k := range column.Float64 + 1 {
		in := table(t, g.numbers(column.Scalar(k), 777), g.numbers(column.Scalar(k), 777))
		for _, text := range texts {
			if _, err := expr.Compile(treeOf(t, text), in.Type); err != nil {
				require.True(t, k == column.Bool || k.Float(), "%s on %s: %v", text, k, err)
				continue
			}
			vector.UseAVX2 = true
			wide := evaluated(t, g.account, text, in)
			vector.UseAVX2 = false
			portable := evaluated(t, g.account, text, in)
			require.Equal(t, portable.Data.Bytes, wide.Data.Bytes, "%s on %s", text, k)
		}
	}
}
