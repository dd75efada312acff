package lists

import (
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "slice", Operands: 1, Op: &slice{Step: 1}, Reads: expr.OuterAxis})
}

type slice struct {
	Start *int `json:"start"`
	Stop  *int `json:"stop"`
	Step  int  `json:"step"`
}

func (o *slice) Check(*expr.Node) error {
	if o.Step == 0 || o.Step == math.MinInt {
		return fmt.Errorf("the step cannot be %d", o.Step)
	}
	return nil
}

// Retimes implements expr.Retimer.
func (o *slice) Retimes() bool { return o.Step != 1 && o.Step != -1 }

func (o *slice) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needAxis(v); err != nil {
		return nil, err
	}
	t, shape := v.Type, kernel.ShapeOf(v.Type)
	if shape[0] != column.Unknown {
		_, count, _ := o.sliceOf(shape[0])
		t = withShape(t, []int{count}, shape[1:])
	}
	return v.Rearrange(t, len(shape), nil, func(shape []int, out *kernel.Arrangement) error {
		start, count, step := o.sliceOf(shape[0])
		size := column.Product(shape[1:])
		if step == 1 {
			out.Take(start*size, count*size)
		}
		for i := 0; i < count && step != 1; i++ {
			out.Take((start+i*step)*size, size)
		}
		shape[0] = count
		out.Add(shape)
		return nil
	}), nil
}

// sliceOf is Python's slice.indices, with the count in place of the stop.
func (o *slice) sliceOf(length int) (start, count, step int) {
	low, high, step := 0, length, o.Step
	start, stop := low, high
	if step < 0 {
		low, high = -1, length-1
		start, stop = high, low
	}
	clamp := func(given *int, otherwise int) int {
		switch {
		case given == nil:
			return otherwise
		case *given < 0:
			return max(*given+length, low)
		}
		return min(*given, high)
	}
	start, stop = clamp(o.Start, start), clamp(o.Stop, stop)
	if step > 0 && start < stop {
		count = (stop-start-1)/step + 1
	} else if step < 0 && stop < start {
		count = (start-stop-1)/-step + 1
	}
	return start, count, step
}
