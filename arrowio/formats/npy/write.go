package npy

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"headrace/arrowio/column"
)

// DTypeOf returns NumPy's code for numbers or times of a type, such as "<f4", or "" if it has none.
func DTypeOf(item *column.Type) string {
	switch item.Kind {
	case column.Datetime:
		return "<M8[" + item.Unit + "]"
	case column.Timedelta:
		return "<m8[" + item.Unit + "]"
	}
	for code, kind := range numbers {
		if kind == item.Kind && code[0] != 'c' {
			return "<" + code
		}
	}
	return ""
}

// AppendHeader appends all that comes before the items of a .npy file, in C's order.
func AppendHeader(out []byte, dtype string, shape []int) []byte {
	const alignment = 64
	start := len(out)
	out = append(out, magic+"\x01\x00\x00\x00"...) // The version, and room for the length of the text.
	text := len(out)
	out = fmt.Appendf(out, "{'descr': '%s', 'fortran_order': False, 'shape': (", dtype)
	for _, size := range shape {
		out = append(strconv.AppendInt(out, int64(size), 10), ',')
	}
	for out = append(out, ")}"...); (len(out)+1-start)%alignment != 0; {
		out = append(out, ' ')
	}
	binary.LittleEndian.PutUint16(out[text-2:], uint16(len(out)+1-text))
	return append(out, '\n')
}
