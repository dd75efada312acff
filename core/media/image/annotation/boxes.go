package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/geometry"
)

// A boxFormat says what a box's four numbers are.
type boxFormat struct {
	order      string
	normalized bool // They are shares of the picture's width and height.
}

var boxOrders = []string{"xyxy", "xywh", "cxcywh", "yxyx"}

func parseBoxFormat(argument, name string) (boxFormat, error) {
	order, normalized := strings.CutPrefix(name, "normalized_")
	if !slices.Contains(boxOrders, order) {
		return boxFormat{}, fmt.Errorf(`%s must be one of %q, with or without "normalized_" before it, not %q`, argument, boxOrders, name)
	}
	return boxFormat{order, normalized}, nil
}

func (f boxFormat) read(v []float64, w, h int) geometry.Box {
	b := geometry.Box(v)
	switch f.order {
	case "xywh":
		b = geometry.Box{v[0], v[1], v[0] + v[2], v[1] + v[3]}
	case "cxcywh":
		b = geometry.Box{v[0] - v[2]/2, v[1] - v[3]/2, v[0] + v[2]/2, v[1] + v[3]/2}
	case "yxyx":
		b = geometry.Box{v[1], v[0], v[3], v[2]}
	}
	if f.normalized {
		return geometry.Box{b[0] * float64(w), b[1] * float64(h), b[2] * float64(w), b[3] * float64(h)}
	}
	return b
}

func (f boxFormat) append(out []float32, b geometry.Box, w, h int) []float32 {
	if f.normalized {
		b = geometry.Box{b[0] / float64(w), b[1] / float64(h), b[2] / float64(w), b[3] / float64(h)}
	}
	switch f.order {
	case "xywh":
		b = geometry.Box{b[0], b[1], b[2] - b[0], b[3] - b[1]}
	case "cxcywh":
		b = geometry.Box{(b[0] + b[2]) / 2, (b[1] + b[3]) / 2, b[2] - b[0], b[3] - b[1]}
	case "yxyx":
		b = geometry.Box{b[1], b[0], b[3], b[2]}
	}
	return append(out, float32(b[0]), float32(b[1]), float32(b[2]), float32(b[3]))
}

// boxes follows the objects' boxes, and drops the objects whose boxes leave the picture or become too small.
type boxes struct {
	in, out boxFormat
	minSize float64
}

var boxType = column.TensorOf(column.Scalar(column.Float32), 4)

func (o *annotated) newBoxes(v *expr.Value) (follower, *expr.Value, error) {
	if !isNumbers(v, 2) {
		return nil, nil, errors.New("it takes four numbers for each object, which reshape(-1, 4) makes of one box or a flat list")
	}
	// Check has read the formats. The margin keeps a box of exactly min_size, whichever way its edges were rounded.
	in, _ := parseBoxFormat("", o.BoxFormat)
	out, _ := parseBoxFormat("", cmp.Or(o.OutputBoxFormat, o.BoxFormat))
	return &boxes{in, out, o.MinSize - 1e-4}, v.Cast(column.Float64), nil
}

func (*boxes) resultType() *column.Type { return column.ListOf(boxType) }

func (f *boxes) follow(s *scene, in *column.Column) (column.Column, error) {
	all := readNumbers(s.account, in)
	defer all.items.Release()
	if err := s.count(all.axes[0]); err != nil {
		return column.Column{}, err
	}
	var out []float32
	for row, objects := range all.axes[0] {
		trail := s.trail(row)
		firstW, firstH := trail.FirstSize()
		w, h := trail.Size()
		s.kept[row] = s.kept[row][:0]
		for i, box := range all.axes[1][objects.from:objects.to] {
			b, fault := f.read(&all, box, firstW, firstH)
			if fault != "" {
				return column.Column{}, kernel.RowErrorf(row, "has %s as box %d, which %s", all.show(box), i, fault)
			}
			if b, inside := trail.MoveBox(b); inside && min(b[2]-b[0], b[3]-b[1]) >= f.minSize {
				s.kept[row], out = append(s.kept[row], i), f.out.append(out, b, w, h)
			}
		}
	}
	return s.keptLists(tensors(s.account, boxType, len(out)/4, out)), nil
}

// read returns a box, or what is wrong with it. Boxes of another format would mostly be dropped as empty, and nobody
// would notice, so the signs of one are faults.
func (f *boxes) read(all *numbers, box span, w, h int) (b geometry.Box, fault string) {
	values, finite := all.values(box)
	if len(values) != 4 || !finite {
		return b, "is not four finite numbers"
	}
	b = f.in.read(values, w, h)
	switch largest := slices.Max(values); {
	case b[2] < b[0] || b[3] < b[1]:
		return b, fmt.Sprintf(`has a negative width or height when it is read as %s; say what it is with box_format, as in "xywh"`, f.in.order)
	case f.in.normalized && largest > 2:
		return b, `is in pixels; leave "normalized_" out of box_format`
	case !f.in.normalized && largest <= 1 && slices.ContainsFunc(values, func(v float64) bool { return 0 < v && v < 1 }):
		return b, fmt.Sprintf(`lies within one pixel; pass box_format="normalized_%s" if it is in shares of the picture`, f.in.order)
	}
	return b, ""
}
