package expr_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func BenchmarkRun(b *testing.B) {
	x, int64s := col("x"), column.Scalar(column.Int64)
	digits := column.TensorOf(column.Scalar(column.Uint8), 28, 28)
	for _, c := range []struct {
		name, text string
		in         *column.Type
		rows       int
	}{
		{"scale", call("div", call("cast", x, `"dtype":"float32"`), lit("255")), digits, 256},
		{"cast", call("cast", x, `"dtype":"float32"`), digits, 256},
		{"increment256", call("add", x, lit("1")), int64s, 256},
		{"increment", call("add", x, lit("1")), int64s, 8192},
		{"log1p", call("log1p", call("maximum", call("fill_null", x, lit("0")), lit("0"))), column.Scalar(column.Int32), 8192},
		{"modulo", call("mod", x, lit("1000")), int64s, 8192},
		{"bucketize", call("bucketize", x, `"boundaries":[1,2,4,8,16,32,64,128,256,512]`), int64s, 8192},
		{"hash_bucket", call("hash_bucket", x, `"n":1000`), int64s, 8192},
		{"stack", call("stack", slices.Repeat([]string{x}, 13)...), column.Scalar(column.Int32), 8192},
	} {
		b.Run(c.name, func(b *testing.B) {
			a := newAccount(b)
			values := column.Make(a, c.in, c.rows)
			data := values.Flat().Data.Bytes
			clear(data)
			for i := 0; i < len(data); i += kernel.ItemOf(c.in).Kind.Width() {
				data[i] = byte(i * i / 7)
			}
			in := table(b, values)
			p := compiled(b, c.text, in.Type)
			for b.Loop() {
				out, err := p.Run(a, in, nil, nil)
				if err != nil {
					b.Fatal(err)
				}
				out.Release()
			}
		})
	}
}

// BenchmarkCompile times all that adding a step does with its expressions.
func BenchmarkCompile(b *testing.B) {
	chain, entries := whole, []string{}
	for i := range 100 {
		chain = call("cast", call("add", chain, lit(fmt.Sprint(i))), `"dtype":"int64"`)
		entries = append(entries, call("log1p", call("mul", whole, lit(fmt.Sprint(i)))))
	}
	recipe := call("random_flip", call("random_resized_crop", call("decode_image", whole), `"size":224`))
	for _, c := range []struct {
		name, text string
		in         column.Kind
	}{
		{"chain", chain, column.Int64},
		{"entries", call("tuple", entries...), column.Int64},
		{"recipe", call("normalize", recipe, `"mean":0.5`, `"std":0.5`), column.Bytes},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				tree := treeOf(b, c.text)
				require.NoError(b, tree.Check())
				require.NotEmpty(b, tree.Identity())
				_, err := expr.Compile(tree, column.Scalar(c.in))
				require.NoError(b, err)
			}
		})
	}
}
