package csv

import (
	"bytes"
	"errors"
	"fmt"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

var (
	errWidth        = errors.New("the row has the wrong number of fields")
	errSecondHeader = errors.New("the row repeats the header, as where files have been joined. Remove it, or add .ignore_errors() to skip it")
)

// diagnose returns where the record after a failed one starts, and why it failed. A fault in its
// quotes or its width comes first, since that also puts values in the wrong columns.
func (p *parser) diagnose(data []byte, i int, fault error) (next int, _ error) {
	var width int
	var quoting error
	next = p.record(data, i, &p.scratch, func(place int, f field) {
		if width = place + 1; quoting == nil {
			quoting = f.err
		}
	})
	cure := "The row may be cut short, or be no part of the table"
	switch want := len(p.names); {
	case quoting != nil:
		return next, quoting
	case width == want || width == want+p.spare && fault != errWidth:
		return next, fault
	case width > want:
		cure = "A value that holds the delimiter must be in quotes"
	}
	return next, fmt.Errorf("the row %s has %s, and the table has %d, set apart by %q. %s. If the table is misread, pass delimiter= or skip_rows=",
		text.Quote(bytes.TrimRight(data[i:next], "\r\n")), fields(width), len(p.names), string(p.delimiter), cure)
}

// typeMismatch words a value that its column cannot hold.
func typeMismatch(name string, b *textvalue.Builder, value []byte) error {
	cure := fmt.Sprintf("dtypes={%q: %q}", name, b.SuggestDtype(value))
	if n, ok := textvalue.ReadNumber(value, b.Point); ok && n.Grouped && !b.Grouped {
		cure += `, or decimal="." or decimal="," if it is a number`
	} else if _, other := numberIn(string(value)); !ok && other {
		cure += `, or the right decimal= if it is a number`
	} else if !ok {
		cure += ", or list the value in null_values= if it stands for a missing one"
	}
	err := fmt.Errorf("holds %s, and %s. Pass %s", text.Quote(value), b.DescribeType(), cure)
	if b.Declared {
		return err
	}
	return formats.Misfit{Err: err}
}
