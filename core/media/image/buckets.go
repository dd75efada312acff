package image

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/raster"
)

func init() {
	expr.Register(expr.Definition{Name: "aspect_bucket", Operands: 1, Op: &aspectBucket{}})
	register(expr.Definition{Name: "resize_to_bucket", Op: &resizeToBucket{Crop: "center"}})
}

// buckets are sizes, each a height and a width.
type buckets [][]int

func (b buckets) check() error {
	if len(b) == 0 {
		return errors.New("sizes is empty; give a (height, width) for each bucket")
	}
	for _, size := range b {
		if len(size) != 2 || slices.Min(size) < 1 || slices.Max(size) > maxSide {
			return fmt.Errorf("each of sizes must be (height, width), from 1 to %s, not %v", raster.Grouped(maxSide), size)
		}
	}
	return nil
}

// nearest returns the bucket whose shape crops the least from a picture. Among buckets of one shape, it is the one
// nearest in size, and then the first.
func (b buckets) nearest(w, h int) (best int) {
	ratio := func(x, y int) float64 { return float64(max(x, y)) / float64(min(x, y)) }
	shape := func(i int) float64 { return ratio(w*b[i][0], h*b[i][1]) }
	for i := range b {
		if cmp.Or(cmp.Compare(shape(i), shape(best)), cmp.Compare(ratio(h, b[i][0]), ratio(h, b[best][0]))) < 0 {
			best = i
		}
	}
	return best
}

// aspectBucket is the number of the bucket that resizeToBucket chooses for a picture of a given height and width.
type aspectBucket struct {
	Sizes buckets `json:"sizes" expr:"required"`
}

func (o *aspectBucket) Check(*expr.Node) error { return o.Sizes.check() }

func (o *aspectBucket) Compile(c *expr.Call) (*expr.Value, error) {
	v, t := c.Operands[0], column.Scalar(column.Int64)
	if !v.Kind().Integer() || v.Type.Elem != v.Item() || len(kernel.ShapeOf(v.Type)) != 1 {
		return nil, fmt.Errorf("it takes a height and a width, as image_size() gives them, not %s", v)
	}
	return v.Cast(column.Int64).Derive(t, func(r *expr.Run, in *column.Column, dst mem.Buffer) (column.Column, error) {
		out, items := kernel.Allocate(r.Account, t, in.Len, dst), &in.Children[0]
		for row := range in.Len {
			from, to := in.Span(row, row+1)
			size := mem.View[int64](items.Data)[from:to]
			if in.IsNull(row) || len(size) != 2 || items.IsNull(from) || items.IsNull(from+1) || slices.Min(size) < 1 || slices.Max(size) > maxSide {
				out.Release()
				return column.Column{}, kernel.RowErrorf(row, "is not a height and a width from 1 to %s", raster.Grouped(maxSide))
			}
			mem.View[int64](out.Data)[row] = int64(o.Sizes.nearest(int(size[1]), int(size[0])))
		}
		return out, nil
	}), nil
}

// resizeToBucket scales a picture until it covers its bucket, and crops what sticks out.
type resizeToBucket struct {
	inRecipe
	Sizes         buckets `json:"sizes" expr:"required"`
	Crop          string  `json:"crop"`
	Interpolation string  `json:"interpolation"`
	expr.Draws
}

func (s *resizeToBucket) add(c *compiler) (action, error) {
	with, filterErr := c.filter(s.Interpolation)
	_, cropErr := choose("crop", s.Crop, "center", "random")
	c.h, c.w = column.Unknown, column.Unknown
	return func(f *frame, g expr.Generator) error {
		w, h := f.size()
		size := s.Sizes[s.Sizes.nearest(w, h)]
		r := raster.Rect{W: size[1], H: size[0]}
		if w*r.H > h*r.W {
			w, h = max(round(float64(w*r.H)/float64(h)), r.W), r.H
		} else {
			w, h = r.W, max(round(float64(h*r.W)/float64(w)), r.H)
		}
		if err := f.resize(w, h, with); err != nil {
			return err
		}
		if r.X, r.Y = centreOffset(w, r.W), centreOffset(h, r.H); s.Crop == "random" {
			r.X, r.Y = g.Below(w-r.W+1), g.Below(h-r.H+1)
		}
		f.crop(r)
		return nil
	}, cmp.Or(s.Sizes.check(), cropErr, filterErr)
}
