package csv

import (
	"fmt"
	"regexp"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// points are the decimal points, in the order of columnStats.asNumbers.
const points = ".,"

// An example is a value from the sample, for a message.
type example struct {
	path  string
	line  int64
	value string
}

func (e *example) note(at example, value []byte) {
	if e.line == 0 {
		*e, e.value = at, text.Quote(value)
	}
}

// numberStats sums up a column's values as numbers with one decimal point.
type numberStats struct {
	numbers, pointed                     int
	fractional, grouped, padded, rounded bool
	notInt64, notUint64                  bool
	firstPointed, firstOther             example
}

func (r *numberStats) observe(value []byte, point byte, at example) {
	n, ok := textvalue.ReadNumber(value, point)
	if !ok {
		r.firstOther.note(at, value)
		return
	}
	r.numbers++
	r.fractional, r.grouped, r.padded, r.rounded = r.fractional || !n.Whole, r.grouped || n.Grouped, r.padded || n.Padded, r.rounded || n.Rounded()
	if n.Pointed {
		r.pointed++
		r.firstPointed.note(at, value)
	}
	if n.Whole {
		_, signed := n.Integer(column.Int64)
		r.notInt64, r.notUint64 = r.notInt64 || !signed, r.notUint64 || n.Plain[0] == '-'
		if !signed {
			_, unsigned := n.Integer(column.Uint64)
			r.notUint64 = r.notUint64 || !unsigned
		}
	}
}

// kind returns what holds all the numbers without loss.
func (r *numberStats) kind() column.Kind {
	switch {
	case r.padded, r.fractional && r.rounded, !r.fractional && r.notInt64 && r.notUint64:
		return column.String
	case r.fractional:
		return column.Float64
	case r.notInt64:
		return column.Uint64
	}
	return column.Int64
}

// columnStats is what the sample shows of one column.
type columnStats struct {
	name                 string
	declared             *column.Type
	values, bools, times int
	asNumbers            [len(points)]numberStats
	time                 *column.Type // Nil if the times have no common type.
	nan                  bool
	first                example
	firstNull            example // Other than an empty field.
}

func (s *columnStats) observe(f field, nulls *nullValues, at example) {
	value := trim(f.text)
	if len(value) == 0 {
		return
	} else if nulls.has(value) {
		s.nan = s.nan || !nulls.given && (string(value) == "NaN" || string(value) == "nan")
		if !f.quoted {
			s.firstNull.note(at, value)
		}
		return
	}
	s.values++
	s.first.note(at, value)
	for i := range s.asNumbers {
		// A reading that has failed on most values is of no more use, even to a warning.
		if r := &s.asNumbers[i]; s.values < 100 || 4*r.numbers > s.values {
			r.observe(value, points[i], at)
		}
	}
	if _, ok := textvalue.ReadBool(value); ok {
		s.bools++
	} else if t, ok := textvalue.ReadTime(value); ok {
		if s.times++; s.times == 1 {
			s.time = t.Type()
		} else if s.time != nil && (t.Timed && s.time.Unit == "D" || t.Zoned != (s.time.Zone != "") || t.Fine()) {
			s.time = column.Widen(s.time, t.Type())
		}
	}
}

func (s *columnStats) numeric(i int) bool { return s.values > 0 && s.asNumbers[i].numbers == s.values }

// proves reports whether the column has fractions that only one decimal point explains.
func (s *columnStats) proves(i int, delimiter byte) bool {
	r := &s.asNumbers[i]
	if s.declared != nil && s.declared.Kind >= column.String || !s.numeric(i) || s.numeric(1-i) || r.pointed == 0 {
		return false
	}
	// Except beside semicolons, 8,20 may as well be a list of two labels.
	return points[i] == '.' || delimiter == ';' || s.declared != nil || delimiter != ',' && 2*r.pointed > s.values
}

// An inference settles the columns' types from the whole sample.
type inference struct {
	*Options
	delimiter byte
	proven    [len(points)]bool
	warn      func(format string, args ...any)
}

// point returns the column's reading, and whether more than custom speaks for it.
func (j *inference) point(s *columnStats) (i int, sure bool, _ error) {
	dot, comma := &s.asNumbers[0], &s.asNumbers[1]
	var doubt example
	switch {
	case j.Decimal != nil:
		return slices.Index([]byte(points), (*j.Decimal)[0]), true, nil
	case s.proves(0, j.delimiter):
		return 0, true, nil
	case s.proves(1, j.delimiter):
		return 1, true, nil
	case j.proven[1] && !j.proven[0]:
		return 1, true, nil
	case s.numeric(1) && comma.pointed > 0 && !comma.padded && (!s.numeric(0) || !j.proven[0] || j.proven[1]):
		doubt = comma.firstPointed
	case s.numeric(0) && dot.pointed > 0 && (j.proven[1] || j.delimiter == ';' && !j.proven[0]):
		doubt = dot.firstPointed
	default:
		return 0, j.proven[0], nil
	}
	return 0, false, fmt.Errorf(`%s: on line %d, column %q holds %s, which can be read in more than one way. `+
		`Pass decimal="," or decimal="." to say which is the decimal point, or dtypes={%[3]q: "string"} to keep the text`,
		doubt.path, doubt.line, s.name, doubt.value)
}

func (j *inference) spec(s *columnStats) (textvalue.Spec, error) {
	if t := s.declared; t != nil && (t.Kind == column.Bool || t.Kind == column.Datetime || t.Kind >= column.String) {
		return textvalue.Spec{Type: t, Declared: true}, nil
	}
	i, sure, err := j.point(s)
	r := &s.asNumbers[i]
	spec := textvalue.Spec{Type: s.declared, Declared: s.declared != nil, Point: points[i], Grouped: j.Decimal != nil || sure && r.grouped}
	r.fractional = r.fractional || s.nan
	switch {
	case spec.Declared || err != nil:
	case s.numeric(i) && (spec.Grouped || !r.grouped):
		spec.Type = column.Scalar(r.kind())
	case s.values == 0 && s.firstNull.line != 0 && j.NullValues == nil:
		spec.Type = column.Scalar(column.Float64)
	case s.values > 0 && s.bools == s.values:
		spec.Type = column.Scalar(column.Bool)
	case s.times == s.values && s.time != nil:
		spec.Type = s.time
	default:
		spec.Type = column.Scalar(column.String)
		j.explainText(s, r)
	}
	return spec, err
}

// localDate matches an example that starts like 31/01/2024, 2024/01/31 or 31 Jan 2024.
var localDate = regexp.MustCompile(`^"(\d\d?[-./ ](\d\d?|[A-Z][a-z]{2})[-./ ]\d{4}|\d{4}[./]\d\d?[./]\d\d?)[ "]`)

// explainText warns where a column of strings may be something else.
func (j *inference) explainText(s *columnStats, r *numberStats) {
	switch e := r.firstOther; {
	case s.values > 0 && r.numbers == s.values:
		j.warn(`column %q looks like numbers with their thousands set apart, and is read as strings. `+
			`Pass decimal="." or decimal="," to read numbers, or dtypes={%[1]q: "string"} to keep the text`, s.name)
	case 2*r.numbers > s.values && !r.padded:
		j.warn(`%s: column %q is mostly numbers, and is read as strings because line %d holds %s. If that stands for a missing value, `+
			`list it in null_values=. dtypes={%[2]q: "float64"} makes such rows errors, which .ignore_errors() skips, and "string" keeps the text`,
			e.path, s.name, e.line, e.value)
	case localDate.MatchString(s.first.value):
		j.warn(`%s: column %q is read as strings, since only dates such as 2024-01-31 are read as dates and line %d holds %s. `+
			`Pass dtypes={%[2]q: "string"} if that will do`, s.first.path, s.name, s.first.line, s.first.value)
	case s.firstNull.line != 0 && j.NullValues == nil:
		e = s.firstNull
		j.warn(`%s: on line %d, the text column %q holds %s, which is kept as it is. `+
			`Pass null_values=["", %[4]s] to make it null, or null_values=[""] to keep it`, e.path, e.line, s.name, e.value)
	}
}
