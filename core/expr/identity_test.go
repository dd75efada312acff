package expr_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Saved states hold these texts, so none may ever change.
func TestEverySpellingOfAnExpressionHasItsOneIdentity(t *testing.T) {
	x := col("x")
	for want, spellings := range map[string][]string{
		`1`:                    {lit(`1`)},
		`1.0`:                  {lit(`1.0`), lit(`1e0`), lit(`1.00`)},
		`-0.0`:                 {lit(`-0.0`)},
		`1e-05`:                {lit(`1e-5`), lit(`0.00001`)},
		`1e+300`:               {lit(`1E300`)},
		`9007199254740993`:     {lit(`9007199254740993`)},
		`18446744073709551615`: {lit(`18446744073709551615`)},
		`[[1, 2.0]]`:           {lit(`[ [1,2.0] ]`)},
		`true`:                 {lit(`true`)},
		`NaN`:                  {lit(`{"float":"nan"}`)},
		`-Inf`:                 {lit(`{"float":"-inf"}`)},
		`"\u00e9/"`:            {lit(`"é/"`), lit(`"\u00E9\/"`)},
		`b"\xff"`:              {lit(`{"bytes":"/w=="}`)},
		`col()`:                {`{"op":"col"}`, `{"op":"col","path":[]}`},
		`col("0", 0)`:          {`{"op":"col","path":["0",0]}`},

		`literal(dtype="float32", value=2)`:   {call("literal", `"value":2`, `"dtype":"float32"`), call("literal", `"dtype":"float32"`, `"value":2.0`)},
		`dict(col("x"), 1, names=["b", "a"])`: {call("dict", x, lit(`1`), `"names":["b","a"]`)},
		`slice(col("x"), stop=2)`:             {call("slice", x, `"stop":2`), call("slice", x, `"stop":2`, `"step":1`, `"start":null`)},
		`bucketize(col("x"), boundaries=[2])`: {call("bucketize", x, `"boundaries":[2]`), call("bucketize", x, `"boundaries":[2.0]`)},
		`decode_image(col("x"))`:              {call("decode_image", x), call("decode_image", x, `"mode":"RGB"`, `"max_pixels":99`)},
		`decode_image(col("x"), mode="L")`:    {call("decode_image", x, `"mode":"L"`)},
		`random_flip(col("x"), p=0, seed=0)`:  {call("random_flip", x, `"seed":0`, `"p":0.0`)},
		`decode_image(col("x"), mode="")`:     {call("decode_image", x, `"mode":""`)},
		`random_crop(col("x"), padding=[], size=8)`: {
			call("random_crop", x, `"size":8`, `"padding":[]`),
			call("random_crop", x, `"size":8`, `"padding":[ ]`, `"fill":0`),
		},
		`random_resized_crop(col("x"), size=8)`: {
			call("random_resized_crop", x, `"size":8`),
			call("random_resized_crop", x, `"size":[8]`, `"scale":[8e-2,1.0]`),
		},
	} {
		for _, text := range spellings {
			require.Equal(t, want, treeOf(t, text).Identity(), text)
		}
	}
}
