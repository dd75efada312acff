package fromarrow

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
)

// emptyList is a fixed-size list of no items, which Arrow Go v17 lacks.
type emptyList struct{ *arrow.ListType }

var plainFormats = map[string]arrow.DataType{
	"n": arrow.Null, "b": arrow.FixedWidthTypes.Boolean,
	"c": arrow.PrimitiveTypes.Int8, "s": arrow.PrimitiveTypes.Int16, "i": arrow.PrimitiveTypes.Int32, "l": arrow.PrimitiveTypes.Int64,
	"C": arrow.PrimitiveTypes.Uint8, "S": arrow.PrimitiveTypes.Uint16, "I": arrow.PrimitiveTypes.Uint32, "L": arrow.PrimitiveTypes.Uint64,
	"e": arrow.FixedWidthTypes.Float16, "f": arrow.PrimitiveTypes.Float32, "g": arrow.PrimitiveTypes.Float64,
	"z": arrow.BinaryTypes.Binary, "Z": arrow.BinaryTypes.LargeBinary, "vz": arrow.BinaryTypes.BinaryView,
	"u": arrow.BinaryTypes.String, "U": arrow.BinaryTypes.LargeString, "vu": arrow.BinaryTypes.StringView,
	"tdD": arrow.FixedWidthTypes.Date32, "tdm": arrow.FixedWidthTypes.Date64,
	"tts": arrow.FixedWidthTypes.Time32s, "ttm": arrow.FixedWidthTypes.Time32ms,
	"ttu": arrow.FixedWidthTypes.Time64us, "ttn": arrow.FixedWidthTypes.Time64ns,
	"tDs": arrow.FixedWidthTypes.Duration_s, "tDm": arrow.FixedWidthTypes.Duration_ms,
	"tDu": arrow.FixedWidthTypes.Duration_us, "tDn": arrow.FixedWidthTypes.Duration_ns,
	"tiM": arrow.FixedWidthTypes.MonthInterval, "tiD": arrow.FixedWidthTypes.DayTimeInterval,
	"tin": arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var timestampFormats = map[string]arrow.TimeUnit{"tss": arrow.Second, "tsm": arrow.Millisecond, "tsu": arrow.Microsecond, "tsn": arrow.Nanosecond}

// ParseFormat returns the type that a format string of the C Data Interface stands for. Arrow Go's
// own parser panics on some strings, cuts a zone such as +05:30 short, and lacks narrow decimals.
func ParseFormat(format string, children []arrow.Field) (t arrow.DataType, err error) {
	name, parameters, _ := strings.Cut(format, ":")
	unit, isTimestamp := timestampFormats[name]
	switch numbers, ok := wholeNumbers(parameters); {
	case !strings.HasPrefix(name, "+") && len(children) > 0:
	case isTimestamp:
		t = &arrow.TimestampType{Unit: unit, TimeZone: parameters}
	case !ok:
	case name == "w" && len(numbers) == 1 && numbers[0] >= 0:
		t = &arrow.FixedSizeBinaryType{ByteWidth: int(numbers[0])}
	case name == "d" && len(numbers) >= 2:
		t = decimalType(numbers[0], numbers[1], append(numbers, 128)[2])
	case name == "+s":
		t = arrow.StructOf(children...)
	case name == "+us" || name == "+ud":
		t = unionType(name == "+ud", children, numbers)
	case name == "+r" && len(children) == 2:
		t = arrow.RunEndEncodedOf(children[0].Type, children[1].Type)
	case len(children) == 1:
		t = listType(name, children[0], numbers)
	default:
		t = plainFormats[format]
	}
	if t == nil {
		return nil, fmt.Errorf("the Arrow type %.80q with %d children is not known. Cast the column to a standard type", format, len(children))
	}
	return t, nil
}

func wholeNumbers(list string) (numbers []int32, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, list == ""
		}
		numbers = append(numbers, int32(n))
	}
	return numbers, true
}

func decimalType(precision, scale, bits int32) arrow.DataType {
	plain := arrow.Decimal128Type{Precision: precision, Scale: scale}
	switch bits {
	case 32, 64:
		return &NarrowDecimal{plain, int(bits / 8)}
	case 128:
		return &plain
	case 256:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return nil
}

func unionType(dense bool, children []arrow.Field, numbers []int32) arrow.DataType {
	codes := make([]arrow.UnionTypeCode, len(numbers))
	for i, n := range numbers {
		if codes[i] = arrow.UnionTypeCode(n); n < 0 || n > int32(arrow.MaxUnionTypeCode) {
			return nil
		}
	}
	if len(codes) != len(children) {
		return nil
	} else if dense {
		return arrow.DenseUnionOf(children, codes)
	}
	return arrow.SparseUnionOf(children, codes)
}

func listType(name string, item arrow.Field, numbers []int32) arrow.DataType {
	switch entry, _ := item.Type.(*arrow.StructType); {
	case name == "+l":
		return arrow.ListOfField(item)
	case name == "+L":
		return arrow.LargeListOfField(item)
	case name == "+vl":
		return arrow.ListViewOfField(item)
	case name == "+vL":
		return arrow.LargeListViewOfField(item)
	case name == "+w" && len(numbers) == 1 && numbers[0] > 0:
		return arrow.FixedSizeListOfField(numbers[0], item)
	case name == "+w" && len(numbers) == 1 && numbers[0] == 0:
		return emptyList{arrow.ListOfField(item)}
	case name == "+m" && entry != nil && entry.NumFields() == 2:
		key, value := entry.Field(0), entry.Field(1)
		return arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
	}
	return nil
}
