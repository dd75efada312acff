package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/textvalue"
)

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

// holds reports whether a spec of text or numbers, which an earlier part of the column gave, reads all of its values.
func (s *columnStats) holds(spec textvalue.Spec) bool {
	if spec.Type.Kind == column.String {
		return true
	}
	i := strings.IndexByte(points, spec.Point)
	r := &s.asNumbers[i]
	switch {
	case !s.numeric(i) || r.padded || r.grouped && !spec.Grouped:
		return false
	case spec.Type.Kind == column.Float64:
		return !r.rounded
	}
	return !r.notInteger && (spec.Type.Kind == column.Int64 && !r.notInt64 || spec.Type.Kind == column.Uint64 && !r.notUint64)
}

// An inference settles the columns' types from their statistics.
type inference struct {
	*Options
	delimiter byte
	proven    [len(points)]bool
	warn      func(format string, args ...any)
}

// consult gives each column a say in the decimal point, so that choosing columns changes no value.
func (j *inference) consult(all []*columnStats) {
	for _, s := range all {
		j.proven = [...]bool{j.proven[0] || s.proves(0, j.delimiter), j.proven[1] || s.proves(1, j.delimiter)}
	}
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
	switch {
	case spec.Declared || err != nil:
	case s.numeric(i) && (spec.Grouped || !r.grouped):
		spec.Type = column.Scalar(r.kind(s.nan))
	case s.values == 0 && s.firstNull.line != 0 && j.NullValues == nil:
		spec.Type = column.Scalar(column.Float64)
	case s.values > 0 && s.bools == s.values:
		spec.Type = column.Scalar(column.Bool)
	case s.values > 0 && s.times == s.values && s.zoned != s.local:
		spec.Type = s.timeType()
	default:
		spec.Type = column.Scalar(column.String)
		j.explainText(s, r)
	}
	return spec, err
}

// widen is spec for the statistics of whole files, given those of the sample and their inference. What the sample gave
// stays if it reads every value, so a later 12.0 or NaN makes no floats of integers.
func (j *inference) widen(s, sampled *columnStats, first *inference) (textvalue.Spec, error) {
	if sampled == nil || sampled.values == 0 {
		return j.spec(s)
	}
	spec, err := first.quiet().spec(sampled)
	pointed := sampled.asNumbers[0].pointed+sampled.asNumbers[1].pointed > 0
	switch {
	case err != nil:
	case spec.Declared && pointed, !spec.Declared && s.holds(spec) && (!pointed || spec.Type.Kind == column.String || j.proven == first.proven):
		return first.spec(sampled)
	}
	return j.spec(s)
}

// quiet returns the same inference without its warnings.
func (j inference) quiet() *inference {
	j.warn = func(string, ...any) {}
	return &j
}

// localDate matches an example that starts like 31/01/2024, 2024/01/31 or 31 Jan 2024.
var localDate = regexp.MustCompile(`^"(\d\d?[-./ ](\d\d?|[A-Z][a-z]{2})[-./ ]\d{4}|\d{4}[./]\d\d?[./]\d\d?)[ "]`)

// amount matches an example such as $1,234.50, 12,5 € or 45%.
var amount = regexp.MustCompile(`^"(-?\p{Sc} ?-?\d[\d.,]*|-?\d[\d.,]*( |\\u00a0|\\u202f)?[\p{Sc}%])"$`)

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
			`Pass dtypes={%[2]q: "string"}, and give its format to col(%[2]q).to_datetime() if you need dates`, s.first.path, s.name, s.first.line, s.first.value)
	case amount.MatchString(s.first.value):
		j.warn(`%s: column %q is read as strings, since line %d holds %s, a number with a unit. Save the column as plain numbers, `+
			`or pass dtypes={%[2]q: "string"} to keep the text`, s.first.path, s.name, s.first.line, s.first.value)
	case s.firstNull.line != 0 && j.NullValues == nil:
		e = s.firstNull
		j.warn(`%s: on line %d, the text column %q holds %s, which is kept as it is. `+
			`Pass null_values=["", %[4]s] to make it null, or null_values=[""] to keep it`, e.path, e.line, s.name, e.value)
	}
}
