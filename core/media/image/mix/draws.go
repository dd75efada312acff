package mix

import (
	"math"

	"headrace/core/expr"
)

// Saved states depend on what these functions draw, and in what order.

// DrawWeight draws from the beta distribution whose two parameters are both alpha.
func DrawWeight(g *expr.Generator, alpha float64) float64 {
	first := drawLogGamma(g, alpha)
	return 1 / (1 + math.Exp(drawLogGamma(g, alpha)-first))
}

// drawLogGamma returns the logarithm of a draw from a gamma distribution, by Marsaglia and Tsang's method. With a
// small shape the draw itself would often be 0.
func drawLogGamma(g *expr.Generator, shape float64) float64 {
	logUniform := func() float64 { return math.Log(1 - g.Uniform(0, 1)) }
	if shape < 1 {
		return drawLogGamma(g, shape+1) + logUniform()/shape
	}
	for d := shape - 1.0/3; ; {
		normal := math.Sqrt(-2*logUniform()) * math.Cos(g.Uniform(0, 2*math.Pi))
		v := math.Pow(1+normal/math.Sqrt(9*d), 3)
		if v > 0 && logUniform() <= normal*normal/2+d*(1-v+math.Log(v)) {
			return math.Log(d * v)
		}
	}
}

// DrawBox draws the box that would leave a weight's share of the image, if the edges did not cut it short. It also
// returns the share that the box does leave.
func DrawBox(g *expr.Generator, l Layout, weight float64) (_ Box, left float64) {
	x, y, reach := g.Below(l.Width), g.Below(l.Height), math.Sqrt(1-weight)/2
	dx, dy := int(reach*float64(l.Width)), int(reach*float64(l.Height))
	box := Box{max(x-dx, 0), max(y-dy, 0), min(x+dx, l.Width), min(y+dy, l.Height)}
	return box, 1 - float64((box.Right-box.Left)*(box.Bottom-box.Top))/float64(max(l.Width*l.Height, 1))
}
