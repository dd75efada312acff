package records

// A Run is rows From to To of an array.
type Run struct{ From, To int }

// Len returns the number of rows.
func (r Run) Len() int { return r.To - r.From }
