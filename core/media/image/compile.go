package image

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

const (
	unknown = -1
	maxSide = 1 << 24 // of any size or padding; products of two stay far from overflow
)

// A compiler adds steps to a program, and tracks what is known of the image after each.
type compiler struct {
	*Program
	h, w, channels int
}

// Compile checks a chain against its input. Its errors are whole sentences that name the step.
func Compile(steps []Step, input Input) (*Program, error) {
	if len(steps) == 0 {
		return nil, errors.New("an image expression needs at least one step")
	}
	c := compiler{&Program{mask: input.Mask, dtype: Uint8, maxPixels: DefaultMaxPixels}, unknown, unknown, unknown}
	if err := c.begin(steps[0].Op, input); err != nil {
		return nil, err
	}
	for i, s := range steps {
		var err error
		switch {
		case c.format != nil:
			err = errors.New("it needs uint8 pixels, so put it before normalize")
		case s.Op == OpDecode && i > 0:
			err = errors.New("the image is already decoded")
		default:
			err = c.add(s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Op, err)
		}
		if s.Random() {
			c.draws++
		}
	}
	c.shape = c.resultShape(new([3]int), c.h, c.w, c.channels)
	return c.Program, nil
}

func (c *compiler) begin(op string, input Input) error {
	switch rank := len(input.Shape); {
	case input.Encoded && op != OpDecode:
		return fmt.Errorf("%s: it needs pixels, not a file's bytes; call decode_image() first", op)
	case input.Encoded:
		return nil
	case op == OpDecode:
		return errors.New("decode_image: it needs the bytes of a JPEG or PNG file, not a tensor")
	case rank != 2 && rank != 3:
		return fmt.Errorf("%s: an image has the shape [height, width] or [height, width, channels], not %v", op, input.Shape)
	case channelsFirst(input.Shape):
		return fmt.Errorf("%s: the tensor %w", op, ErrChannelsFirst)
	}
	c.h, c.w, c.channels, c.flat = input.Shape[0], input.Shape[1], 1, len(input.Shape) == 2
	if !c.flat {
		c.channels = input.Shape[2]
	}
	return nil
}

func (c *compiler) add(s Step) error {
	switch s.Op {
	case OpDecode:
		return c.addDecode(s)
	case OpResize:
		return c.addResize(s)
	case OpCenterCrop:
		return c.addCenterCrop(s)
	case OpRandomCrop:
		return c.addRandomCrop(s)
	case OpRandomResizedCrop:
		return c.addRandomResizedCrop(s)
	case OpRandomFlip:
		return c.addRandomFlip(s)
	case OpColorJitter:
		return c.addColorJitter(s)
	case OpNormalize:
		return c.addNormalize(s)
	}
	return errors.New("there is no such image step")
}

func (c *compiler) addAction(s Step, run func(*frame, generator) error) {
	c.actions = append(c.actions, action{run, s.Random(), salt(s.Op)})
}

// choose returns the position of value among the choices. The empty string means the first.
func choose(argument, value string, choices ...string) (int, error) {
	i := slices.Index(choices, cmp.Or(value, choices[0]))
	if i < 0 {
		return 0, fmt.Errorf("%s must be one of %q, not %q", argument, choices, value)
	}
	return i, nil
}

func (c *compiler) addDecode(s Step) error {
	m, err := choose("mode", s.Mode, "RGB", "L", "RGBA", ModeIndex)
	if err != nil {
		return err
	}
	if s.MaxPixels < 0 {
		return fmt.Errorf("max_pixels must be positive, not %d", s.MaxPixels)
	}
	c.decoding = &codec.Options{Mode: codec.Mode(m), Upright: s.ExifOrientation, MaxPixels: int(cmp.Or(s.MaxPixels, DefaultMaxPixels))}
	c.maxPixels = min(max(c.maxPixels, c.decoding.MaxPixels), math.MaxInt32)
	c.channels, c.flat, c.mask = codec.Mode(m).Channels(), codec.Mode(m) == codec.Index, codec.Mode(m) == codec.Index
	return nil
}

func (s Step) size() (h, w int, err error) {
	if len(s.Size) < 1 || len(s.Size) > 2 || slices.Min(s.Size) < 1 || slices.Max(s.Size) > maxSide {
		return 0, 0, fmt.Errorf("size must be a number or (height, width), from 1 to %s, not %v", raster.Grouped(maxSide), s.Size)
	}
	return s.Size[0], s.Size[len(s.Size)-1], nil
}

func (c *compiler) filter(s Step) (filter, error) {
	if s.Interpolation == "" && c.mask {
		return nearest, nil
	}
	f, err := choose("interpolation", s.Interpolation, "bilinear", "bicubic", "nearest")
	return filter(f), err
}

func (c *compiler) addResize(s Step) error {
	h, w, sizeErr := s.size()
	with, filterErr := c.filter(s)
	if err := cmp.Or(sizeErr, filterErr); err != nil {
		return err
	}
	if len(s.Size) == 2 {
		c.h, c.w = h, w
		c.addAction(s, func(f *frame, _ generator) error { return f.resize(w, h, with) })
		return nil
	}
	if c.h > 0 && c.w > 0 {
		c.w, c.h = shorterSide(c.w, c.h, h)
	} else {
		c.w, c.h = unknown, unknown
	}
	c.addAction(s, func(f *frame, _ generator) error {
		newW, newH := shorterSide(f.window.W, f.window.H, h)
		return f.resize(newW, newH, with)
	})
	return nil
}

func (c *compiler) addCenterCrop(s Step) error {
	h, w, err := s.size()
	black := []byte{0}
	c.h, c.w = h, w
	c.addAction(s, func(f *frame, _ generator) error {
		return f.cropPadded(raster.Rect{X: centreOffset(f.window.W, w), Y: centreOffset(f.window.H, h), W: w, H: h}, black)
	})
	return err
}

func (c *compiler) addRandomCrop(s Step) error {
	h, w, err := s.size()
	if err != nil {
		return err
	}
	var pad padding
	if n := len(s.Padding); n > 0 {
		if n == 3 || n > 4 || slices.Min(s.Padding) < 0 || slices.Max(s.Padding) > maxSide {
			return fmt.Errorf("padding must be 1, 2 or 4 numbers that are not negative, not %v", s.Padding)
		}
		pad = padding{s.Padding[0], s.Padding[1%n], s.Padding[2%n], s.Padding[3%n]}
	}
	fill := make([]byte, max(len(s.Fill), 1))
	for i, v := range s.Fill {
		if fill[i] = byte(v); v < 0 || v > 255 {
			return fmt.Errorf("fill must be from 0 to 255, not %d", v)
		}
	}
	if err := c.perChannel("fill", len(fill)); err != nil {
		return err
	}
	if c.h > 0 && c.w > 0 {
		if _, err := randomCrop(new(generator), c.w, c.h, w, h, pad, s.PadIfNeeded); err != nil {
			return fmt.Errorf("the image %w", err)
		}
	}
	c.h, c.w = h, w
	c.addAction(s, func(f *frame, g generator) error {
		r, err := randomCrop(&g, f.window.W, f.window.H, w, h, pad, s.PadIfNeeded)
		if err != nil {
			return err
		}
		return f.cropPadded(r, fill)
	})
	return nil
}

// perChannel checks an argument of n values. If the channels were unknown, every image must now have n.
func (c *compiler) perChannel(argument string, n int) error {
	if n > 1 && c.channels == unknown {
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

func interval(argument string, given []float64, fallback [2]float64) ([2]float64, error) {
	if len(given) == 0 {
		return fallback, nil
	}
	if len(given) == 2 && 0 <= given[0] && given[0] <= given[1] && given[1] < math.Inf(1) {
		return [2]float64(given), nil
	}
	return fallback, fmt.Errorf("%s must be (min, max) with 0 <= min <= max, not %v", argument, given)
}

func (c *compiler) addRandomResizedCrop(s Step) error {
	h, w, sizeErr := s.size()
	with, filterErr := c.filter(s)
	scale, scaleErr := interval("scale", s.Scale, [2]float64{0.08, 1})
	ratio, ratioErr := interval("ratio", s.Ratio, [2]float64{3.0 / 4, 4.0 / 3})
	if ratio[0] == 0 {
		ratioErr = fmt.Errorf("ratio must be above 0, not %v", s.Ratio)
	}
	c.h, c.w = h, w
	c.addAction(s, func(f *frame, g generator) error {
		f.crop(randomRegion(&g, f.window.W, f.window.H, scale, ratio))
		return f.resize(w, h, with)
	})
	return cmp.Or(sizeErr, filterErr, scaleErr, ratioErr)
}

func (c *compiler) addRandomFlip(s Step) error {
	p := 0.5
	if s.P != nil {
		p = *s.P
	}
	if p < 0 || p > 1 || math.IsNaN(p) {
		return fmt.Errorf("p must be from 0 to 1, not %v", p)
	}
	c.addAction(s, func(f *frame, g generator) error {
		f.mirrored = f.mirrored != (g.uniform(0, 1) < p)
		return nil
	})
	return nil
}

func (c *compiler) addNormalize(s Step) error {
	mean, std := s.Mean, s.Std
	if len(mean) == 0 {
		mean = []float64{0}
	}
	if len(std) == 0 {
		std = []float64{1}
	}
	layout, layoutErr := choose("layout", s.Layout, "HWC", "CHW")
	_, dtypeErr := choose("dtype", s.DType, string(Float32), string(Float16), string(BFloat16))
	if err := cmp.Or(layoutErr, dtypeErr, c.perChannel("mean", len(mean)), c.perChannel("std", len(std))); err != nil {
		return err
	}
	c.dtype = cmp.Or(DType(s.DType), Float32)
	c.format = newFormat(mean, std, c.dtype, layout == 1)
	for _, v := range slices.Concat(c.format.scale, c.format.bias) {
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return fmt.Errorf("mean must be finite and std must not be 0, but they are %v and %v", mean, std)
		}
	}
	return nil
}
