package ipc

import (
	"fmt"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/formats/ipc/flatbuf"
)

// plainFormats are the types that have no parameters.
var plainFormats = [...]string{
	flatbuf.TypeNull: "n", flatbuf.TypeBool: "b",
	flatbuf.TypeBinary: "z", flatbuf.TypeLargeBinary: "Z", flatbuf.TypeBinaryView: "vz",
	flatbuf.TypeUtf8: "u", flatbuf.TypeLargeUtf8: "U", flatbuf.TypeUtf8View: "vu",
	flatbuf.TypeList: "+l", flatbuf.TypeLargeList: "+L", flatbuf.TypeListView: "+vl", flatbuf.TypeLargeListView: "+vL",
	flatbuf.TypeStruct_: "+s", flatbuf.TypeMap: "+m", flatbuf.TypeRunEndEncoded: "+r",
}

// formatOf spells a field's type as the C Data Interface does, so that one parser serves both.
func formatOf(field *flatbuf.Field, children int) string {
	var t flatbuffers.Table
	switch kind := field.TypeType(); {
	case int(kind) < len(plainFormats) && plainFormats[kind] != "":
		return plainFormats[kind]
	case !field.Type(&t):
	case kind == flatbuf.TypeInt:
		return integerFormat(as[flatbuf.Int](t))
	case kind == flatbuf.TypeFloatingPoint:
		return letter("efg", as[flatbuf.FloatingPoint](t).Precision())
	case kind == flatbuf.TypeDecimal:
		d := as[flatbuf.Decimal](t)
		return fmt.Sprintf("d:%d,%d,%d", d.Precision(), d.Scale(), d.BitWidth())
	case kind == flatbuf.TypeDate:
		return "td" + letter("Dm", as[flatbuf.Date](t).Unit())
	case kind == flatbuf.TypeTime:
		return "tt" + letter("smun", as[flatbuf.Time](t).Unit())
	case kind == flatbuf.TypeTimestamp:
		timestamp := as[flatbuf.Timestamp](t)
		return "ts" + letter("smun", timestamp.Unit()) + ":" + string(timestamp.Timezone())
	case kind == flatbuf.TypeDuration:
		return "tD" + letter("smun", as[flatbuf.Duration](t).Unit())
	case kind == flatbuf.TypeInterval:
		return "ti" + letter("MDn", as[flatbuf.Interval](t).Unit())
	case kind == flatbuf.TypeUnion:
		return unionFormat(as[flatbuf.Union](t), children)
	case kind == flatbuf.TypeFixedSizeBinary:
		return fmt.Sprintf("w:%d", as[flatbuf.FixedSizeBinary](t).ByteWidth())
	case kind == flatbuf.TypeFixedSizeList:
		return fmt.Sprintf("+w:%d", as[flatbuf.FixedSizeList](t).ListSize())
	}
	return fmt.Sprintf("number %d", field.TypeType())
}

// letter returns the letter for a value of an enum. One that has none panics, as a bad offset does.
func letter[T ~int16](letters string, value T) string { return letters[value:][:1] }

func integerFormat(t *flatbuf.Int) string {
	format, ok := map[int32]string{8: "c", 16: "s", 32: "i", 64: "l"}[t.BitWidth()]
	if !ok {
		return fmt.Sprintf("int%d", t.BitWidth())
	} else if !t.IsSigned() {
		return strings.ToUpper(format)
	}
	return format
}

// unionFormat numbers the members from 0 if the file gives them no codes.
func unionFormat(t *flatbuf.Union, children int) string {
	codes, given := make([]string, children), cursor{length: t.TypeIdsLength()}
	for i := range codes {
		if codes[i] = fmt.Sprint(i); given.length > 0 {
			codes[i] = fmt.Sprint(t.TypeIds(given.next()))
		}
	}
	return "+u" + letter("sd", t.Mode()) + ":" + strings.Join(codes, ",")
}
