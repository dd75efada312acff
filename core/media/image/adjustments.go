package image

import (
	"math"

	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

// The changes of colour that policies choose from. They take an image of 1, 3 or 4 channels, and leave alpha alone.

func (f *frame) mapEach(of func(level int) int) error {
	t := imgproc.NewTable(of)
	f.mapLevels(&t)
	return nil
}

func (f *frame) invert() error { return f.solarize(0) }

// solarize inverts the levels from threshold up.
func (f *frame) solarize(threshold float64) error {
	return f.mapEach(func(level int) int {
		if float64(level) >= threshold {
			return 255 - level
		}
		return level
	})
}

// solarizeAdd brightens the darker half of the levels.
func (f *frame) solarizeAdd(amount float64) error {
	return f.mapEach(func(level int) int {
		if level < 128 {
			return level + int(amount)
		}
		return level
	})
}

// posterize keeps the highest bits.
func (f *frame) posterize(bits float64) error {
	return f.mapEach(func(level int) int { return level & (0xff00 >> int(bits)) })
}

func (f *frame) adjustBrightness(factor float64) error {
	return f.mapEach(func(level int) int { return int(float32(level) * float32(factor)) })
}

func (f *frame) adjustContrast(factor float64) error   { return f.blend(contrast, factor) }
func (f *frame) adjustSaturation(factor float64) error { return f.blend(saturation, factor) }

func (f *frame) blend(kind int, factor float64) error {
	err := f.settle()
	if err == nil {
		adjust(f.source, kind, int(math.Round(factor*jitterOne)))
	}
	return err
}

func (f *frame) adjustSharpness(factor float64) error {
	return f.convolve(func(src, dst raster.Pixels) { imgproc.Sharpen(src, dst, factor) })
}

func (f *frame) autoContrast() error { return f.mapByContent(imgproc.AutoContrast) }

func (f *frame) equalize() error {
	return f.mapByContent(func(p raster.Pixels) imgproc.Tables { return imgproc.Equalize(p, &f.work.counts) })
}

func (f *frame) mapByContent(tablesFor func(raster.Pixels) imgproc.Tables) error {
	err := f.settle()
	if err == nil {
		t := tablesFor(f.source)
		f.mapChannels(&t)
	}
	return err
}
