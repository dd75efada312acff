package features

import (
	"cmp"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/audio/spectral"
)

func init() { expr.Register(expr.Definition{Name: "gain", Operands: 1, Op: &gain{}}) }

// gain makes audio louder or softer by a number of decibels that is drawn from a range.
type gain struct {
	DB expr.OneOrMore[float64] `json:"db" expr:"required"`
	expr.Draws
}

const maxDecibels = 200

func (o *gain) Check(*expr.Node) error {
	if n := len(o.DB); n < 1 || n > 2 || o.DB[0] > o.DB[n-1] {
		return fmt.Errorf("db is %v; it must be a number, or a range (least, most) such as (-6, 6)", o.DB)
	}
	return cmp.Or(checkWithin("db", o.DB[0], -maxDecibels, maxDecibels), checkWithin("db", o.DB[len(o.DB)-1], -maxDecibels, maxDecibels))
}

func (o *gain) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if v.Type.Elem == nil || v.Type.Elem.Kind != column.Float32 {
		return nil, fmt.Errorf("%s is not samples of float32. Call decode_audio() first", v)
	} else if v.Type.IsFrames() {
		return nil, fmt.Errorf("%s holds features, and not samples. Call gain() before they are computed", v)
	}
	return rewrite(v, &o.Draws, func(g *expr.Generator, _ []int, in, out []float32) {
		spectral.Scale(out, in, float32(math.Pow(10, g.Uniform(o.DB[0], o.DB[len(o.DB)-1])/20)))
	}), nil
}
