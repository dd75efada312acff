package image

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

const (
	maxSide = 1 << 24 // of any size or padding; products of two stay far from overflow

	// defaultMaxPixels admits a 100-megapixel camera, and keeps one decoded RGBA image within 512 MiB.
	defaultMaxPixels = 1 << 27
)

// A compiler adds steps to a recipe, and tracks what is known of the image after each.
type compiler struct {
	*recipe
	h, w, channels int
	starts         []stepStart // of the steps that with_probability may take
}

// compileRecipe checks steps against the shape of a uint8 tensor, which does not count if the first decodes a file.
// Its errors name the step.
func compileRecipe(steps []*expr.Node, shape []int, mask bool) (*recipe, error) {
	return compileRecipeFor(column.Uint8, steps, shape, mask)
}

// compileRecipeFor is compileRecipe for a tensor of uint8 or uint16.
func compileRecipeFor(samples column.Kind, steps []*expr.Node, shape []int, mask bool) (*recipe, error) {
	c := compiler{recipe: &recipe{mask: mask, maxPixels: defaultMaxPixels}}
	c.setSamples(samples)
	c.h, c.w, c.channels = column.Unknown, column.Unknown, column.Unknown
	if len(steps) == 0 {
		if err := c.begin(shape); err != nil {
			return nil, err
		}
	} else if !isDecode(steps[0]) {
		if err := c.begin(shape); err != nil {
			return nil, steps[0].Blame(err)
		}
	}
	for _, n := range steps {
		if _, may := n.Op.(followsNormalize); c.format != nil && !may {
			return nil, n.Blame(errors.New("it needs uint8 pixels, so put it before normalize"))
		}
		c.noteStart(n)
		act, err := n.Op.(step).add(&c)
		if err == nil && act != nil {
			err = c.checkWide(n.Op)
		}
		if err != nil {
			return nil, n.Blame(err)
		}
		if act != nil {
			c.actions, c.draws = append(c.actions, act), append(c.draws, n.Draws())
		}
	}
	c.shape = c.resultShape(new([3]int), c.h, c.w, c.channels)
	if c.clip {
		c.shape = slices.Concat(shape[:1], c.shape)
	}
	return c.recipe, nil
}

func (c *compiler) begin(shape []int) error {
	switch {
	case len(shape) < 2 || len(shape) > clipRank:
		return fmt.Errorf("an image has the shape [height, width] or [height, width, channels], and a clip "+
			"[frames, height, width, channels], not %v", shape)
	case channelsFirst(shape):
		return fmt.Errorf("the tensor %w", errChannelsFirst)
	case clipChannelsFirst(shape):
		return fmt.Errorf("the tensor %w", errClipChannelsFirst)
	}
	if c.clip = len(shape) == clipRank; c.clip {
		shape = shape[1:]
	}
	c.h, c.w, c.channels, c.flat = shape[0], shape[1], 1, len(shape) == 2
	if !c.flat {
		c.channels = shape[2]
	}
	return nil
}

// choose returns the position of value among the choices.
func choose(argument, value string, choices ...string) (int, error) {
	i := slices.Index(choices, value)
	if i < 0 {
		return 0, fmt.Errorf("%s must be one of %q, not %q", argument, choices, value)
	}
	return i, nil
}

// parseSize reads (height, width), or one number for both.
func parseSize(size []int) (h, w int, err error) {
	if len(size) < 1 || len(size) > 2 || slices.Min(size) < 1 || slices.Max(size) > maxSide {
		return 0, 0, fmt.Errorf("size must be a number or (height, width), from 1 to %s, not %v", raster.Grouped(maxSide), size)
	}
	return size[0], size[len(size)-1], nil
}

// filter reads an interpolation. With none, a picture's is bilinear and a mask's nearest.
func (c *compiler) filter(interpolation string) (filter, error) {
	if interpolation == "" && c.mask {
		c.reliesOnMask = c.reliesOnMask || c.decoding == nil // A recipe that decodes its mask needs no mark to know it.
		return nearest, nil
	}
	f, err := choose("interpolation", cmp.Or(interpolation, "bilinear"), "bilinear", "bicubic", "nearest")
	return filter(f), err
}

// perChannel checks an argument of n values. If the channels were unknown, every image must now have n.
func (c *compiler) perChannel(argument string, n int) error {
	if n > 1 && c.channels == column.Unknown {
		c.channels, c.wantChannels = n, n
	}
	if n != 1 && n != c.channels {
		return fmt.Errorf("%s has %d values, but the image has %s; give one value, or one for each channel",
			argument, n, channelCount(c.channels))
	}
	return nil
}

func channelCount(n int) string {
	if n == 1 {
		return "1 channel"
	}
	return fmt.Sprintf("%d channels", n)
}
