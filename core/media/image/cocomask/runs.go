package cocomask

import (
	"errors"
	"fmt"

	"headrace/core/media/image/raster"
)

// Runs adds a mask that is given as the lengths of its runs: of zeros and of ones in turn, down each column.
func (c *Canvas) Runs(lengths []float64) error {
	at, total := 0, c.w*c.h
	for i, length := range lengths {
		if length < 0 || length > float64(total-at) {
			return c.wrongRuns()
		}
		end := at + int(length)
		for i%2 == 1 && at < end {
			run := raster.Rect{X: at / c.h, Y: at % c.h, W: 1, H: min(end-at, c.h-at%c.h)}
			for y := range run.H {
				c.pixels.Data[(run.Y+y)*c.w+run.X] = 1
			}
			c.drawn, at = c.drawn.Union(run), at+run.H
		}
		at = end
	}
	if at != total {
		return c.wrongRuns()
	}
	return nil
}

func (c *Canvas) wrongRuns() error {
	return fmt.Errorf("run lengths that do not add up to a picture %d high and %d wide", c.h, c.w)
}

var errPacking = errors.New(`"counts" that are not run lengths as pycocotools writes them`)

// PackedRuns is Runs for COCO's text. Each character holds five bits of a signed number, lowest first, and a sixth that
// says whether more follow. From the fourth on, a number is the difference from the length two places before.
func (c *Canvas) PackedRuns(text []byte) error {
	const more, sign, mostBits = 0x20, 0x10, 40
	var lengths []float64
	n, bits := 0, 0
	for _, character := range text {
		code := int(character) - '0'
		if code < 0 || code >= 2*more || bits > mostBits {
			return errPacking
		}
		n, bits = n|code%more<<bits, bits+5
		if code&more != 0 {
			continue
		}
		if code&sign != 0 {
			n -= 1 << bits
		}
		if len(lengths) > 2 {
			n += int(lengths[len(lengths)-2])
		}
		lengths, n, bits = append(lengths, float64(n)), 0, 0
	}
	if bits > 0 {
		return errPacking
	}
	return c.Runs(lengths)
}
