package formats

import "headrace/arrowio/column"

// A Failure is a bad record among a block's rows.
type Failure struct {
	Row int
	Err error
}

// Deliver consumes rows, and passes them to out with each failure in place of its row.
// The failures are in order, with at most one for a row.
func Deliver(out Sink, rows column.Column, failures []Failure) {
	if len(failures) == 0 && rows.Len > 0 {
		out.Rows(rows)
		return
	}
	defer rows.Release()
	next := 0
	for _, f := range failures {
		if next < f.Row {
			out.Rows(rows.Slice(next, f.Row))
		}
		out.Fail(f.Err)
		next = f.Row + 1
	}
	if next < rows.Len {
		out.Rows(rows.Slice(next, rows.Len))
	}
}
