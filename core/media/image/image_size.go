package image

import (
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/codec"
)

func init() { expr.Register(expr.Definition{Name: "image_size", Operands: 1, Op: &imageSize{}}) }

// imageSize is the height and width that decode_image would give a file. It decodes no pixels.
type imageSize struct {
	ExifOrientation bool `json:"exif_orientation"`
}

func (o *imageSize) Compile(c *expr.Call) (*expr.Value, error) {
	t := column.TensorOf(column.Scalar(column.Int64), 2)
	v, err := c.Operands[0].Files()
	if err != nil {
		return nil, err
	} else if v.Type.Kind != column.Bytes {
		return nil, fmt.Errorf("it takes the bytes of an image file, not %s", v)
	}
	options := &codec.Options{Upright: o.ExifOrientation, MaxPixels: math.MaxInt}
	return v.Derive(t, func(r *expr.Run, in *column.Column, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(r.Account, t, in.Len, dst)
		sizes := mem.View[int64](out.Flat().Data)
		var file codec.File
		var src input
		for row := range in.Len {
			err := src.read(in, row)
			if err == nil {
				err = file.Open(src.Data, options)
			}
			if err != nil {
				out.Release()
				return column.Column{}, kernel.RowErrorf(row, "%s", err)
			}
			w, h := file.Size()
			sizes[2*row], sizes[2*row+1] = int64(h), int64(w)
		}
		return out, nil
	}), nil
}
