package image

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/codec"
)

func init() {
	register(expr.Definition{Name: "decode_image", Op: &defaultDecoding, Decodes: true})
}

var defaultDecoding = decodeImage{Mode: "RGB", MaxPixels: defaultMaxPixels, DType: "uint8"}

// modeIndex is the mode that gives a mask.
const modeIndex = "index"

type decodeImage struct {
	inRecipe
	Mode            string `json:"mode"`
	ExifOrientation bool   `json:"exif_orientation"`
	MaxPixels       int64  `json:"max_pixels" expr:"neutral"` // It may be raised before a restore, as a reader's limits may.
	DType           string `json:"dtype"`
}

func (s *decodeImage) add(c *compiler) (action, error) {
	i, err := choose("mode", s.Mode, "RGB", "L", "RGBA", modeIndex)
	if err != nil {
		return nil, err
	}
	if s.MaxPixels < 0 {
		return nil, fmt.Errorf("max_pixels must be positive, not %d", s.MaxPixels)
	}
	samples, err := choose("dtype", s.DType, "uint8", "uint16")
	if err != nil {
		return nil, err
	}
	c.setSamples([]column.Kind{column.Uint8, column.Uint16}[samples])
	mode := codec.Mode(i)
	c.decoding = &codec.Options{Mode: mode, Upright: s.ExifOrientation, Wide: c.wide, MaxPixels: int(cmp.Or(s.MaxPixels, defaultMaxPixels))}
	c.maxPixels = min(max(c.maxPixels, c.decoding.MaxPixels), math.MaxInt32)
	c.channels, c.flat, c.mask = mode.Channels(), mode == codec.Index, mode == codec.Index
	return nil, nil
}

// DecodesMasks reports whether any step of a tree decodes a mask.
func DecodesMasks(t *expr.Tree) bool {
	return slices.ContainsFunc(t.Nodes(), func(n *expr.Node) bool {
		s, ok := n.Op.(*decodeImage)
		return ok && s.Mode == modeIndex
	})
}
