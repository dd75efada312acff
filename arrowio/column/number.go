package column

import (
	"encoding/binary"
	"fmt"
	"math"

	"headrace/arrowio/mem"
)

// A number holds any numeric value exactly: as a sign and magnitude if it is whole and fits
// 64 bits, and otherwise as a float.
type number struct {
	whole, negative bool
	magnitude       uint64
	float           float64
}

func wholeNumber(negative bool, magnitude uint64) number {
	n := number{whole: true, negative: negative, magnitude: magnitude, float: float64(magnitude)}
	if negative {
		n.float = -n.float
	}
	return n
}

func floatNumber(f float64) number {
	if abs := math.Abs(f); abs == math.Trunc(abs) && abs < 1<<64 {
		return number{whole: true, negative: f < 0, magnitude: uint64(abs), float: f}
	}
	return number{float: f}
}

func (n number) equal(m number) bool { return n == m || math.IsNaN(n.float) && math.IsNaN(m.float) }

func (n number) String() string {
	switch {
	case !n.whole:
		return fmt.Sprint(n.float)
	case n.negative:
		return fmt.Sprint("-", n.magnitude)
	}
	return fmt.Sprint(n.magnitude)
}

// numberOf reads the low bytes of bits as a value of kind k.
func numberOf(bits uint64, k Kind) number {
	spare := 64 - 8*k.Width()
	switch {
	case k == Float64:
		return floatNumber(math.Float64frombits(bits))
	case k == Float32:
		return floatNumber(float64(math.Float32frombits(uint32(bits))))
	case k == BFloat16:
		return numberOf(bits<<16, Float32)
	case k == Float16:
		return floatNumber(halfValue(uint16(bits)))
	case k.Signed() && int64(bits<<spare) < 0:
		return wholeNumber(true, -uint64(int64(bits<<spare)>>spare))
	case k == Bool:
		return wholeNumber(false, min(bits&0xff, 1))
	}
	return wholeNumber(false, bits<<spare>>spare)
}

// bits returns n as kind k. It is right only if numberOf gives n back.
func (n number) bits(k Kind) uint64 {
	switch {
	case k == Float64:
		return math.Float64bits(n.float)
	case k == Float32:
		return uint64(math.Float32bits(float32(n.float)))
	case k == BFloat16:
		return n.bits(Float32) >> 16
	case k == Float16:
		return halfBits(n.float)
	case n.negative:
		return -n.magnitude
	}
	return n.magnitude
}

// Arrow's float16 package is not used, because it flushes subnormal numbers.
func halfValue(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		value = math.Inf(1)
	case exponent == 31:
		value = math.NaN()
	}
	return math.Copysign(value, 1-2*float64(bits>>15))
}

func halfBits(f float64) uint64 {
	sign, abs := math.Float64bits(f)>>63<<15, math.Abs(f)
	switch {
	case math.IsNaN(f):
		return 0x7e00
	case abs >= 1<<16:
		return sign | 0x7c00
	case abs < 0x1p-14:
		return sign | uint64(abs*0x1p24)
	}
	fraction, exponent := math.Frexp(abs)
	return sign | uint64(exponent+14)<<10 | uint64(fraction*2048)&1023
}

func convertNumbers(a *mem.Account, c *Column, t *Type) (Column, error) {
	out := Make(a, t, c.Len)
	to := t.Kind.Width()
	for i := range c.Len {
		var word [8]byte
		value := c.numberAt(i)
		bits := value.bits(t.Kind)
		if !numberOf(bits, t.Kind).equal(value) && !c.IsNull(i) {
			out.Release()
			return Column{}, &RowError{Row: i, Reason: fmt.Sprintf("is the %s %s, which %s cannot hold", c.Type, value, t)}
		}
		binary.LittleEndian.PutUint64(word[:], bits)
		copy(out.Data.Bytes[i*to:], word[:to])
	}
	out.Valid = c.Valid.Retain()
	return out, nil
}
