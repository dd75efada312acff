package annotation

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// sizeCheck follows the height and width for which the labels were made. It has no result.
type sizeCheck struct {
	implied bool // The call did not ask for it.
}

// cocoSize returns the input's column of sizes if the input has read_coco's columns, and otherwise nil.
func cocoSize(c *expr.Call) *expr.Value {
	size := c.Column(sizeName)
	if size == nil || c.Column("image_id") == nil || size.Type.Kind != column.Tensor ||
		size.Kind() != column.Int64 || !slices.Equal(size.Type.Shape, []int{2}) {
		return nil
	}
	return size
}

func newSizeCheck(v *expr.Value) (follower, *expr.Value, error) {
	if !isNumbers(v, 1) {
		return nil, nil, errors.New(`it takes a height and a width, as in size=(hr.col("height"), hr.col("width"))`)
	}
	return sizeCheck{}, v.Cast(column.Float64), nil
}

func (sizeCheck) resultType() *column.Type { return nil }

func (f sizeCheck) follow(s *scene, in *column.Column) (column.Column, error) {
	sizes := readNumbers(s.account, in)
	defer sizes.items.Release()
	for row, size := range sizes.axes[0] {
		if err := s.checkStatedSize(row, &sizes, size); err != nil {
			if bad := (*column.RowError)(nil); f.implied && errors.As(err, &bad) {
				bad.Reason += ". If the labels do fit the picture, pass size=(0, 0) to annotated"
			}
			return column.Column{}, err
		}
	}
	return column.Column{}, nil
}

// checkStatedSize is checkSize for a height and a width among some numbers. A null size, or zeros, state nothing.
func (s *scene) checkStatedSize(row int, n *numbers, size span) error {
	switch values, finite := n.values(size); {
	case len(values) == 0, slices.Equal(values, []float64{0, 0}):
		return nil
	case len(values) != 2 || !finite:
		return kernel.RowErrorf(row, "has the size %s, which is not a height and a width", n.show(size))
	default:
		return s.checkSize(row, int(values[1]), int(values[0]))
	}
}

// checkSize blames labels that were made for a picture of another size.
func (s *scene) checkSize(row, w, h int) error {
	trail := s.trail(row)
	pictureW, pictureH := trail.FirstSize()
	if w == pictureW && h == pictureH {
		return nil
	}
	cure := "labels must be made for the picture as it is before the recipe"
	if w == pictureH && h == pictureW {
		cure = "if the file has an EXIF orientation, pass exif_orientation=True to decode_image for labels that were " +
			"drawn on the upright picture, and leave it out for those that were drawn on the stored one"
	}
	return kernel.RowErrorf(row, "is for a picture %d high and %d wide, and the picture is %d high and %d wide; %s",
		h, w, pictureH, pictureW, cure)
}
