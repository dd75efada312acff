package column

import (
	"fmt"
	"strconv"
	"strings"
)

// ListNames is QuoteNames for the names of fields.
func ListNames(fields []Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return QuoteNames(names)
}

// QuoteNames lists names for an error, and stops before the list grows too long to read.
func QuoteNames(names []string) string {
	const maxNames = 100
	quoted := make([]string, min(len(names), maxNames))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.200q", names[i])
	}
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxNames)
	}
	return strings.Join(quoted, ", ")
}

// FieldLabel words a field's name as users index it: a tuple's by number, and a dict's in quotes.
func (t *Type) FieldLabel(field int) string {
	if t.Tuple {
		return t.Fields[field].Name
	}
	return strconv.Quote(t.Fields[field].Name)
}
