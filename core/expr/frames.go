package expr

import (
	"slices"

	"headrace/arrowio/column"
)

// inheritFrames decides whether v, the result of a call, is a spectrogram. What is computed from one is, as long as its
// last two axes are still the features and the frames.
func inheritFrames(v *Value, c *Call) *Value {
	i := slices.IndexFunc(c.Operands, func(operand *Value) bool { return operand.Type.IsFrames() })
	if i < 0 || v.Type.SampleRate() != 0 {
		return v
	}
	from, mark := c.Operands[i].Type, column.Frames{}
	if op, ok := c.Node.Op.(Retimer); keepsFrames(from, v.Type, ok && op.Retimes()) {
		mark = from.Framing()
	}
	return v.marked(v.Type.AsFrames(mark))
}

func keepsFrames(from, to *column.Type, moved bool) bool {
	if len(from.Shape) < 2 || len(to.Shape) < 2 {
		return false
	}
	before, after := [2]int(from.Shape[len(from.Shape)-2:]), [2]int(to.Shape[len(to.Shape)-2:])
	if moved {
		return after == [2]int{before[1], before[0]}
	}
	side := slices.Index(before[:], from.Framing().Features)
	return after == before || len(from.Shape) == len(to.Shape) && side >= 0 && after[side] == before[side]
}
