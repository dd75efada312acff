package ops

import (
	"strconv"

	"headrace/arrowio/column"
)

// TupleOf consumes columns of one length, and returns the tuples of their rows.
func TupleOf(members ...column.Column) column.Column {
	fields := make([]column.Field, len(members))
	for i := range members {
		fields[i] = column.Field{Name: strconv.Itoa(i), Type: members[i].Type}
	}
	return column.Column{Type: column.StructOf(fields, true), Len: members[0].Len, Children: members}
}
