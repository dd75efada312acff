package cocomask

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"math"

	"headrace/core/media/image/raster"
)

// COCO walks each edge on a grid that is five times finer than the pixels. Wherever the walk passes the middle of a
// column of pixels, everything below changes between outside and inside.
const fine = 5

type point struct{ x, y int }

// toGrid rounds as C's conversion to int does, which for negative numbers is not to the nearest.
func toGrid(v float64) int { return int(v + 0.5) }

// Polygon adds the inside of a polygon, whose corners are x and y in turn.
func (c *Canvas) Polygon(corners []float64) error {
	if len(corners)%2 != 0 {
		return fmt.Errorf("a polygon of %d numbers, which are not pairs of x and y", len(corners))
	}
	// An edge takes time in proportion to its length, even outside the picture.
	reach := float64(16 * max(c.w, c.h))
	for _, v := range corners {
		if math.Abs(v) > reach {
			return fmt.Errorf("a polygon that reaches to %.6g, far outside a picture %d high and %d wide", v, c.h, c.w)
		}
	}
	corner := func(i int) point {
		i %= len(corners)
		return point{toGrid(float64(fine * corners[i])), toGrid(float64(fine * corners[i+1]))}
	}
	var crossed raster.Rect
	for i := 0; i < len(corners); i += 2 {
		crossed = crossed.Union(c.cross(corner(i), corner(i+2)))
	}
	c.fill(crossed)
	return nil
}

// cross marks where an edge passes the middles of columns, and returns the rectangle around the marks.
func (c *Canvas) cross(a, b point) (crossed raster.Rect) {
	steep := max(b.x-a.x, a.x-b.x) < max(b.y-a.y, a.y-b.y)
	if steep {
		a, b = point{a.y, a.x}, point{b.y, b.x}
	}
	if a.x > b.x {
		a, b = b, a
	}
	slope := float64(b.y-a.y) / float64(max(b.x-a.x, 1))
	var last point
	for step := 0; step <= b.x-a.x; step++ {
		at := point{a.x + step, toGrid(float64(a.y) + float64(slope*float64(step)))}
		if steep {
			at = point{at.y, at.x}
		}
		if left := min(at.x, last.x); step > 0 && at.x != last.x && left%fine == fine/2 && left/fine < c.w {
			x, y := left/fine, raster.CeilDiv(max(min(at.y, last.y)-fine/2, 0), fine)
			if y < c.h {
				c.crossings.Data[y*c.w+x] ^= 1
			}
			crossed = crossed.Union(raster.Rect{X: x, Y: min(y, c.h-1), W: 1, H: 1})
		}
		last = at
	}
	return crossed
}

// fill sets the pixels that have an odd number of crossings at or above them, and clears the crossings.
func (c *Canvas) fill(region raster.Rect) {
	if region.H == 0 {
		return
	}
	crossings, pixels := c.crossings.Crop(region), c.pixels.Crop(region)
	inside := crossings.Row(0)
	for y := range region.H {
		if y > 0 {
			subtle.XORBytes(inside, inside, crossings.Row(y))
			clear(crossings.Row(y))
		}
		orBytes(pixels.Row(y), inside)
	}
	clear(inside)
	c.drawn = c.drawn.Union(region)
}

func orBytes(dst, src []byte) {
	for ; len(dst) >= 8; dst, src = dst[8:], src[8:] {
		binary.NativeEndian.PutUint64(dst, binary.NativeEndian.Uint64(dst)|binary.NativeEndian.Uint64(src))
	}
	for i := range dst {
		dst[i] |= src[i]
	}
}
