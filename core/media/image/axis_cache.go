package image

import "math"

// A thumbnail's weights take as long to compute as to apply, and its crops have only a few sizes.
const longestCachedAxis, mostCachedAxes = 64, 256

// An axisCache builds the axes of one direction, and remembers the short ones.
type axisCache struct {
	latest axis
	short  map[span]*axis // As if each began within the first pixel.
}

// get returns the axis of a span. Its slices are valid until the next call, and must not be written.
func (c *axisCache) get(s span) axis {
	if s.count > longestCachedAxis || s.length > longestCachedAxis {
		c.latest.build(s)
		return c.latest
	}
	origin := math.Floor(s.from)
	s.from -= origin
	known := c.short[s]
	if known == nil {
		if c.short == nil || len(c.short) == mostCachedAxes {
			c.short = map[span]*axis{}
		}
		known = new(axis)
		known.build(s)
		c.short[s] = known
	}
	moved := *known
	moved.lo += int(origin)
	moved.hi += int(origin)
	return moved
}
