package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
)

var physicalTypes = map[meta.Type]struct {
	kind  column.Kind
	width int
}{
	meta.Boolean: {column.Bool, 1}, meta.Int32: {column.Int32, 4}, meta.Int64: {column.Int64, 8},
	meta.Int96: {column.Datetime, 12}, meta.Float: {column.Float32, 4}, meta.Double: {column.Float64, 8},
	meta.ByteArray: {column.Bytes, 0}, meta.FixedLenByteArray: {column.Bytes, 0},
}

var (
	milliseconds = meta.TimeUnit{Value: &meta.MilliSeconds{}}
	microseconds = meta.TimeUnit{Value: &meta.MicroSeconds{}}
	unitNames    = map[time.Duration]string{time.Millisecond: "ms", time.Microsecond: "us", time.Nanosecond: "ns"}
)

// convertedTypes gives the meaning of the annotations that logical types replaced.
var convertedTypes = map[deprecated.ConvertedType]meta.LogicalTypeValue{
	deprecated.UTF8: &meta.StringType{}, deprecated.Enum: &meta.EnumType{}, deprecated.Json: &meta.JsonType{},
	deprecated.List: &meta.ListType{}, deprecated.Map: &meta.MapType{}, deprecated.MapKeyValue: &meta.MapType{},
	deprecated.Date:            &meta.DateType{},
	deprecated.TimeMillis:      &meta.TimeType{Unit: milliseconds},
	deprecated.TimeMicros:      &meta.TimeType{Unit: microseconds},
	deprecated.TimestampMillis: &meta.TimestampType{Unit: milliseconds, IsAdjustedToUTC: true},
	deprecated.TimestampMicros: &meta.TimestampType{Unit: microseconds, IsAdjustedToUTC: true},
	deprecated.Int8:            &meta.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &meta.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8:           &meta.IntType{BitWidth: 8},
	deprecated.Uint16:          &meta.IntType{BitWidth: 16},
	deprecated.Uint32:          &meta.IntType{BitWidth: 32},
	deprecated.Uint64:          &meta.IntType{BitWidth: 64},
}

var integerKinds = map[meta.IntType]column.Kind{
	{BitWidth: 8, IsSigned: true}: column.Int8, {BitWidth: 16, IsSigned: true}: column.Int16,
	{BitWidth: 8}: column.Uint8, {BitWidth: 16}: column.Uint16, {BitWidth: 32}: column.Uint32, {BitWidth: 64}: column.Uint64,
}

func annotation(e *meta.SchemaElement) meta.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return convertedTypes[e.ConvertedType.V]
}

// describe gives l its types. An annotation that is unknown, or wrong for the stored type, is ignored.
func (l *leaf) describe(e *meta.SchemaElement, int96Unit string) (err error) {
	stored, known := physicalTypes[e.Type.V]
	l.physical, l.width, l.typ = e.Type.V, stored.width, column.Scalar(stored.kind)
	if l.physical == meta.FixedLenByteArray {
		l.width = int(e.TypeLength.V)
		known = l.width > 0
	}
	if !known {
		return fmt.Errorf("%q has the stored type %d, of length %d", e.Name, e.Type.V, e.TypeLength.V)
	}
	if l.physical == meta.Int96 {
		l.typ = column.TimeOf(column.Datetime, int96Unit)
		return nil
	}
	integer := stored.kind.Signed()
	switch t := annotation(e).(type) {
	case *meta.NullType:
		l.untyped, l.typ = true, column.Scalar(column.String)
	case *meta.StringType, *meta.EnumType, *meta.JsonType:
		if stored.kind == column.Bytes {
			l.typ = column.Scalar(column.String)
		}
	case *meta.Float16Type:
		if l.width == 2 {
			l.typ = column.Scalar(column.Float16)
		}
	case *meta.IntType:
		if kind, ok := integerKinds[*t]; ok && integer && max(kind.Width(), 4) == l.width {
			l.typ = column.Scalar(kind)
		}
	case *meta.DateType:
		if integer {
			l.typ = column.TimeOf(column.Datetime, "D")
		}
	case *meta.TimeType:
		if integer && t.Unit.Value != nil {
			l.typ = column.TimeOf(column.Timedelta, unitNames[t.Unit.Value.Duration()])
		}
	case *meta.TimestampType:
		if integer && t.Unit.Value != nil {
			if l.typ = column.TimeOf(column.Datetime, unitNames[t.Unit.Value.Duration()]); t.IsAdjustedToUTC {
				l.typ = column.ZonedTime(l.typ.Unit, "UTC")
			}
		}
	case *meta.DecimalType:
		if integer || stored.kind == column.Bytes {
			l.typ, err = column.CheckedDecimal(int(t.Precision), int(t.Scale))
		}
	}
	return err
}

// interpret turns a column of l's stored values into one of its type.
func (l *leaf) interpret(a *mem.Account, c *column.Column) (err error) {
	kind := l.typ.Kind
	if l.width == kind.Width() && !kind.IsDecimal() && !l.untyped {
		return nil
	}
	if l.width > 0 && kind.Width() == 0 && !l.untyped {
		var offsets []int64
		c.Offsets, offsets = mem.Make[int64](a, c.Len+1)
		for i := range offsets {
			offsets[i] = int64(i * l.width)
		}
		return nil
	}
	stored := *c
	defer stored.Release()
	if l.untyped {
		*c = column.Nulls(a, l.typ, c.Len)
		return nil
	}
	*c = column.Make(a, l.typ, c.Len)
	c.Valid = stored.Valid.Retain()
	switch {
	case kind.IsDecimal():
		return l.decimals(c, &stored)
	case l.physical == meta.Int96:
		return julianTimes(c, stored.Data.Bytes)
	case kind.Width() == 1:
		castAll[uint8](c.Data, stored.Data)
	case kind.Width() == 2:
		castAll[uint16](c.Data, stored.Data)
	default:
		castAll[int64](c.Data, stored.Data)
	}
	return nil
}

func castAll[T uint8 | uint16 | int64](dst, src mem.Buffer) {
	out := mem.View[T](dst)
	for i, v := range mem.View[int32](src) {
		out[i] = T(v)
	}
}

// decimals reads integers, or byte arrays that hold one with its highest byte first.
func (l *leaf) decimals(c, stored *column.Column) error {
	width, integers := l.typ.Kind.Width(), l.physical == meta.Int32 || l.physical == meta.Int64
	for row := range c.Len {
		var src []byte
		if l.width > 0 {
			src = stored.Data.Bytes[row*l.width:][:l.width]
		} else {
			src = stored.BytesAt(row)
		}
		dst, sign := c.Data.Bytes[row*width:][:width], byte(0)
		for i := range max(width, len(src)) {
			b := sign
			if i < len(src) && integers {
				b = src[i]
			} else if i < len(src) {
				b = src[len(src)-1-i]
			}
			if i < width {
				dst[i], sign = b, byte(int8(b)>>7)
			} else if b != sign {
				return formats.Damaged("a value is too large for %s", l.typ)
			}
		}
	}
	return nil
}

var errBeyondNanoseconds = errors.New(`it has an INT96 time outside the years 1678 to 2261, which nanoseconds cannot count. ` +
	`Pass int96_unit="us"`)

// julianTimes reads INT96: nanoseconds since midnight, and a Julian day.
func julianTimes(c *column.Column, src []byte) error {
	const julianDayOf1970 = 2_440_588
	tick := column.TickLength(c.Type.Unit)
	perDay, times := column.TickLength("D")/tick, mem.View[int64](c.Data)
	for row := range times {
		nanoseconds := int64(binary.LittleEndian.Uint64(src[12*row:]))
		days := int64(int32(binary.LittleEndian.Uint32(src[12*row+8:]))) - julianDayOf1970
		// Spark's own sum wraps round at the far end of microseconds, and this one wraps it back.
		if times[row] = days*perDay + nanoseconds/tick; c.IsNull(row) {
			times[row] = 0
		} else if tick == 1 && math.Abs(float64(days)*float64(perDay)+float64(nanoseconds)) > math.MaxInt64 {
			return errBeyondNanoseconds
		}
	}
	return nil
}
