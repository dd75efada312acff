package column

import (
	"fmt"
	"strconv"
	"strings"
)

// ListNames words the names of fields for an error, and stops before it grows too long to read.
func ListNames(fields []Field) string {
	const most = 100
	names := make([]string, min(len(fields), most))
	for i := range names {
		names[i] = strconv.Quote(fields[i].Name)
	}
	if len(fields) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(fields)-most)
	}
	return strings.Join(names, ", ")
}

// FieldLabel words a field's name as users index it: a tuple's by number, and a dict's in quotes.
func (t *Type) FieldLabel(field int) string {
	if t.Tuple {
		return t.Fields[field].Name
	}
	return strconv.Quote(t.Fields[field].Name)
}
