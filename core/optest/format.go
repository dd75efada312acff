package optest

import (
	"fmt"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// formatDelivery returns the text of each element, in the notation of Case.Want.
func formatDelivery(d core.Delivery) []string {
	if d.Batched {
		return []string{formatBatch(&d.Rows)}
	}
	return formatRows(&d.Rows, 0, d.Rows.Len)
}

// formatBatch turns rows of dicts into a dict of columns, as the consumer sees them.
func formatBatch(c *column.Column) string {
	if c.Type.Kind == column.Struct {
		return formatFields(c, formatBatch)
	}
	return bracketed(formatRows(c, 0, c.Len))
}

func formatRows(c *column.Column, from, to int) (rows []string) {
	for row := from; row < to; row++ {
		rows = append(rows, formatRow(c, row))
	}
	return rows
}

func formatRow(c *column.Column, row int) string {
	if c.IsNull(row) {
		return "null"
	}
	switch c.Type.Kind {
	case column.Bool:
		return formatScalar[bool](c, row)
	case column.Uint8:
		return formatScalar[uint8](c, row)
	case column.Int32:
		return formatScalar[int32](c, row)
	case column.Int64:
		return formatScalar[int64](c, row)
	case column.Float32:
		return formatScalar[float32](c, row)
	case column.Float64:
		return formatScalar[float64](c, row)
	case column.String, column.Bytes:
		return strconv.Quote(string(c.BytesAt(row)))
	case column.List:
		from, to := c.Span(row, row+1)
		return bracketed(formatRows(&c.Children[0], from, to))
	case column.Tensor:
		from, to := c.Span(row, row+1)
		return formatTensor(formatRows(&c.Children[0], from, to), c.ShapeAt(row, nil))
	case column.Struct:
		return formatFields(c, func(field *column.Column) string { return formatRow(field, row) })
	}
	panic(fmt.Sprintf("optest has no notation for %s", c.Type))
}

func formatScalar[T any](c *column.Column, row int) string {
	return fmt.Sprint(mem.View[T](c.Data)[row])
}

func formatTensor(items []string, shape []int) string {
	if len(shape) == 1 {
		return bracketed(items)
	}
	parts, each := make([]string, shape[0]), column.Product(shape[1:])
	for i := range parts {
		parts[i] = formatTensor(items[i*each:][:each], shape[1:])
	}
	return bracketed(parts)
}

func formatFields(c *column.Column, format func(*column.Column) string) string {
	fields := make([]string, len(c.Children))
	for i := range fields {
		if fields[i] = format(&c.Children[i]); !c.Type.Tuple {
			fields[i] = c.Type.Fields[i].Name + ":" + fields[i]
		}
	}
	if c.Type.Tuple {
		return "(" + strings.Join(fields, " ") + ")"
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func bracketed(items []string) string { return "[" + strings.Join(items, " ") + "]" }
