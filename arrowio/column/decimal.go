package column

import (
	"fmt"
	"math/big"
	"slices"

	"headrace/arrowio/mem"
)

// maxScale is far beyond any scale in use, and keeps powers of ten cheap.
const maxScale = 300

// CheckedDecimal is DecimalOf for numbers that come from a file or a plan.
func CheckedDecimal(precision, scale int) (*Type, error) {
	if precision < 1 || precision > MaxPrecision || scale < -maxScale || scale > maxScale {
		return nil, fmt.Errorf("decimal(%d, %d) is out of range: the precision is 1 to %d, and the scale within ±%d",
			precision, scale, MaxPrecision, maxScale)
	}
	return DecimalOf(precision, scale), nil
}

// decimalAt returns the exact value of one row of decimals or integers.
func (c *Column) decimalAt(row int) *big.Rat {
	value, factor := new(big.Rat).SetInt(c.unscaled(row, new(big.Int))), new(big.Rat).SetInt(powerOfTen(c.Type.Scale))
	if c.Type.Scale < 0 {
		return value.Mul(value, factor)
	}
	return value.Quo(value, factor)
}

func (c *Column) unscaled(row int, into *big.Int) *big.Int {
	var scratch [32]byte
	width := c.Type.Kind.Width()
	digits := scratch[:copy(scratch[:width], c.Data.Bytes[row*width:])]
	slices.Reverse(digits)
	if digits[0] < 0x80 || c.Type.Kind.Unsigned() {
		return into.SetBytes(digits)
	}
	invert(digits)
	return into.Not(into.SetBytes(digits))
}

func invert(bytes []byte) {
	for i := range bytes {
		bytes[i] = ^bytes[i]
	}
}

// powerOfTen returns 10^|n|.
func powerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil)
}

func convertDecimals(a *mem.Account, c *Column, t *Type) (Column, error) {
	if from := c.Type; from.Kind == t.Kind && from.Scale == t.Scale && from.Precision <= t.Precision {
		out := c.Retain()
		out.Type = t
		return out, nil
	}
	out, width := Make(a, t, c.Len), t.Kind.Width()
	factor, limit := powerOfTen(t.Scale-c.Type.Scale), powerOfTen(t.Precision)
	value, remainder := new(big.Int), new(big.Int)
	for i := range c.Len {
		digits := out.Data.Bytes[i*width:][:width]
		if c.IsNull(i) {
			clear(digits)
			continue
		}
		if c.unscaled(i, value); t.Scale >= c.Type.Scale {
			value.Mul(value, factor)
		} else {
			value.QuoRem(value, factor, remainder)
		}
		if remainder.Sign() != 0 || value.CmpAbs(limit) >= 0 {
			out.Release()
			return Column{}, &RowError{Row: i, Reason: fmt.Sprintf("is the %s %s, which %s cannot hold",
				c.Type, c.decimalAt(i).FloatString(max(c.Type.Scale, 0)), t)}
		}
		putUnscaled(digits, value)
	}
	out.Valid = c.Valid.Retain()
	return out, nil
}

// putUnscaled overwrites value as it writes it.
func putUnscaled(digits []byte, value *big.Int) {
	if value.Sign() < 0 {
		invert(value.Not(value).FillBytes(digits))
	} else {
		value.FillBytes(digits)
	}
	slices.Reverse(digits)
}

// DecimalRow returns the bytes of x as the decimal type t, if that holds it exactly.
func DecimalRow(x *big.Rat, t *Type) (row []byte, fits bool) {
	scaled := new(big.Rat).SetInt(powerOfTen(t.Scale))
	if t.Scale < 0 {
		scaled.Inv(scaled)
	}
	if !scaled.Mul(scaled, x).IsInt() || scaled.Num().CmpAbs(powerOfTen(t.Precision)) >= 0 {
		return nil, false
	}
	row = make([]byte, t.Kind.Width())
	putUnscaled(row, scaled.Num())
	return row, true
}

// DecimalsAsFloats returns the nearest float64 to each of a column of decimals.
func DecimalsAsFloats(a *mem.Account, c *Column) Column {
	out := Make(a, Scalar(Float64), c.Len)
	values, unscaled := mem.View[float64](out.Data), new(big.Int)
	divisor, _ := powerOfTen(c.Type.Scale).Float64()
	for i := range values {
		// A quotient of two exact floats is rounded once, and so is the nearest.
		if c.unscaled(i, unscaled).BitLen() <= 53 && 0 <= c.Type.Scale && c.Type.Scale <= 22 {
			values[i] = float64(unscaled.Int64()) / divisor
		} else {
			values[i], _ = c.decimalAt(i).Float64()
		}
	}
	out.Valid = c.Valid.Retain()
	return out
}
