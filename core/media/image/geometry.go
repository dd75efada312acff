package image

import (
	"fmt"
	"math"

	"headrace/core/media/image/raster"
)

// The functions here choose sizes and regions as torchvision does, which rounds halves to even.

func round(x float64) int { return int(math.RoundToEven(x)) }

// shorterSide is the size of an image whose shorter side is scaled to n.
func shorterSide(w, h, n int) (int, int) {
	if w <= h {
		return n, n * h / w
	}
	return n * w / h, n
}

// centreOffset is where a centred crop starts. It is negative when the crop is the larger.
func centreOffset(have, want int) int {
	if want > have {
		return -((want - have) / 2)
	}
	return round(float64(have-want) / 2)
}

// padding is in the order left, top, right, bottom.
type padding [4]int

// randomCrop places a crop of cw by ch in the padded image. The result is relative to the unpadded one.
func randomCrop(g *generator, w, h, cw, ch int, pad padding, padIfNeeded bool) (raster.Rect, error) {
	spareW, spareH := w+pad[0]+pad[2]-cw, h+pad[1]+pad[3]-ch
	if !padIfNeeded && (spareW < 0 || spareH < 0) {
		return raster.Rect{}, fmt.Errorf("is %d high and %d wide, too small for a random_crop of %d by %d "+
			"(pass pad_if_needed=True, or resize first)", h, w, ch, cw)
	}
	// What is lacking is added on both sides.
	offset := func(spare, before int) int { return g.below(max(spare, -spare)+1) - before + min(spare, 0) }
	y := offset(spareH, pad[1])
	return raster.Rect{X: offset(spareW, pad[0]), Y: y, W: cw, H: ch}, nil
}

// randomRegion draws random_resized_crop's region, and after ten misses takes the largest centred one.
func randomRegion(g *generator, w, h int, scale, ratio [2]float64) raster.Rect {
	logLo, logHi := math.Log(ratio[0]), math.Log(ratio[1])
	for range 10 {
		area := float64(w*h) * g.uniform(scale[0], scale[1])
		aspect := math.Exp(g.uniform(logLo, logHi))
		cw, ch := math.RoundToEven(math.Sqrt(area*aspect)), math.RoundToEven(math.Sqrt(area/aspect))
		if 0 < cw && cw <= float64(w) && 0 < ch && ch <= float64(h) {
			y := g.below(h - int(ch) + 1)
			return raster.Rect{X: g.below(w - int(cw) + 1), Y: y, W: int(cw), H: int(ch)}
		}
	}
	cw, ch := w, h
	if aspect := float64(w) / float64(h); aspect < ratio[0] {
		ch = max(round(float64(w)/ratio[0]), 1)
	} else if aspect > ratio[1] {
		cw = max(round(float64(h)*ratio[1]), 1)
	}
	return raster.Rect{X: (w - cw) / 2, Y: (h - ch) / 2, W: cw, H: ch}
}
