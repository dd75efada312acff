package csv

import (
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// points are the decimal points, in the order of columnStats.asNumbers.
const points = ".,"

// An example is a value from a file, for a message.
type example struct {
	path  string
	line  int64
	value string
}

func (e *example) note(at *example, value []byte) {
	if e.line == 0 {
		*e, e.value = *at, text.Quote(value)
	}
}

func (e *example) merge(later example) {
	if e.line == 0 {
		*e = later
	}
}

// numberStats sums up a column's values as numbers with one decimal point.
type numberStats struct {
	numbers, pointed                     int
	fractional, grouped, padded, rounded bool
	notInt64, notUint64                  bool
	notInteger                           bool // A column of integers would refuse one, as it would not 12.0.
	firstPointed, firstOther             example
}

func (r *numberStats) observe(value []byte, point byte, at *example) {
	n, ok := textvalue.ReadNumber(value, point)
	if !ok {
		r.firstOther.note(at, value)
		return
	}
	r.numbers++
	r.fractional, r.grouped, r.padded, r.rounded = r.fractional || !n.Whole, r.grouped || n.Grouped, r.padded || n.Padded, r.rounded || n.Rounded()
	if r.notUint64 = r.notUint64 || n.Plain[0] == '-'; n.Pointed {
		r.pointed++
		r.firstPointed.note(at, value)
	}
	if !n.Whole {
		if !r.notInteger {
			_, isInteger := n.Integer(column.Int64)
			r.notInteger = !isInteger || strings.HasSuffix(n.Plain, ".000")
		}
		// A name such as 12e45678 is spelled like a number, and no float holds it.
		r.rounded = r.rounded || strings.ContainsAny(n.Plain, "eE") && !n.InFloatRange()
	} else if _, signed := n.Integer(column.Int64); !signed {
		_, unsigned := n.Integer(column.Uint64)
		r.notInt64, r.notUint64 = true, r.notUint64 || !unsigned
	}
}

func (r *numberStats) failed() bool { return r.firstOther.line != 0 }

// kind returns what holds all the numbers without loss. nan says that the column has a NaN too.
func (r *numberStats) kind(nan bool) column.Kind {
	switch fractional := r.fractional || nan; {
	case r.padded, fractional && r.rounded, !fractional && r.notInt64 && r.notUint64:
		return column.String
	case fractional:
		return column.Float64
	case r.notInt64:
		return column.Uint64
	}
	return column.Int64
}

// columnStats is what some rows show of one column.
type columnStats struct {
	name                      string
	declared                  *column.Type
	values, bools, times      int
	asNumbers                 [len(points)]numberStats
	timed, fine, zoned, local bool // Of the times.
	nan                       bool
	first                     example
	firstNull                 example // Other than an empty field.
}

// observe takes in a field. Unless it has a doubled quote, it must lie in a piece, for the padding.
func (s *columnStats) observe(f field, nulls *nullValues, at *example) {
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
	if s.values++; s.values > 1 && s.observeUsualNumber(value) {
		return
	}
	s.first.note(at, value)
	for i := range s.asNumbers {
		// A reading that has failed on most values, or where the other has not, is of no more use, even to a warning.
		if r := &s.asNumbers[i]; !r.failed() || s.asNumbers[1-i].failed() && (s.values < 100 || 4*r.numbers > s.values) {
			r.observe(value, points[i], at)
		}
	}
	if s.bools == s.values-1 {
		if _, ok := textvalue.ReadBool(value); ok {
			s.bools++
		}
	}
	if s.times == s.values-1 {
		if t, ok := textvalue.ReadTime(value); ok {
			s.times++
			s.timed, s.fine, s.zoned, s.local = s.timed || t.Timed, s.fine || t.Fine(), s.zoned || t.Zoned, s.local || !t.Zoned
		}
	}
}

// observeUsualNumber takes in a number that shows nothing new but its sign, without finding its value.
func (s *columnStats) observeUsualNumber(value []byte) bool {
	start := 0
	if value[0] == '-' {
		start = 1
	}
	if start == len(value) || value[start]-'0' > 9 || cap(value)-len(value) < 16 {
		return false
	}
	end := textvalue.DigitsEnd(value, start)
	switch dot, comma := &s.asNumbers[0], &s.asNumbers[1]; {
	case int(value[start]-'0') < min(end-start-1, 1): // A leading zero, without a branch that each 0.5 would mislead.
		return false
	case end == len(value):
		// A long integer tells no more once one has been found that a float would round.
		if digits := end - start; digits > 18 || digits > 15 && !dot.rounded {
			return false
		}
		dot.numbers, comma.numbers = dot.numbers+1, comma.numbers+1
		if start > 0 {
			dot.notUint64, comma.notUint64 = true, true
		}
		return true
	case value[end] == '.':
		return comma.failed() && dot.observeUsualFraction(value, end+1)
	case value[end] == ',':
		return dot.failed() && comma.observeUsualFraction(value, end+1)
	}
	return false
}

func (r *numberStats) observeUsualFraction(value []byte, start int) bool {
	if r.pointed == 0 || textvalue.DigitsEnd(value, start) != len(value) ||
		!r.notInteger && (string(value[start:]) != "0" || value[0] == '-' || start > 16) {
		return false
	}
	r.numbers, r.pointed = r.numbers+1, r.pointed+1
	return true
}

// timeType returns the type of times of which all have an offset, or none has.
func (s *columnStats) timeType() *column.Type {
	unit, zone := "D", ""
	if s.fine {
		unit = "ns"
	} else if s.timed {
		unit = "us"
	}
	if s.zoned {
		zone = "UTC"
	}
	return column.ZonedTime(unit, zone)
}

// parts lists the statistics by how they are merged. Indices store them in this order.
func (s *columnStats) parts() (counts []*int, flags []*bool, examples []*example) {
	dot, comma := &s.asNumbers[0], &s.asNumbers[1]
	return []*int{&s.values, &s.bools, &s.times, &dot.numbers, &dot.pointed, &comma.numbers, &comma.pointed},
		[]*bool{
			&s.timed, &s.fine, &s.zoned, &s.local, &s.nan,
			&dot.fractional, &dot.grouped, &dot.padded, &dot.rounded, &dot.notInt64, &dot.notUint64, &dot.notInteger,
			&comma.fractional, &comma.grouped, &comma.padded, &comma.rounded, &comma.notInt64, &comma.notUint64, &comma.notInteger,
		},
		[]*example{&s.first, &s.firstNull, &dot.firstPointed, &dot.firstOther, &comma.firstPointed, &comma.firstOther}
}

// storedStats is columnStats as a file's observation has it, in the order of parts.
type storedStats struct {
	Name     string    `json:"name"`
	Counts   [7]int    `json:"counts"`
	Flags    uint32    `json:"flags"`
	Lines    [6]int64  `json:"lines"`
	Examples [6]string `json:"examples"`
}

func (s *columnStats) stored() storedStats {
	out := storedStats{Name: s.name}
	counts, flags, examples := s.parts()
	for i, count := range counts {
		out.Counts[i] = *count
	}
	for i, flag := range flags {
		if *flag {
			out.Flags |= 1 << i
		}
	}
	for i, e := range examples {
		out.Lines[i], out.Examples[i] = e.line, e.value
	}
	return out
}

// merge takes in what later rows show, which are those of the file at path.
func (s *columnStats) merge(later storedStats, path string) {
	counts, flags, examples := s.parts()
	for i, count := range counts {
		*count += later.Counts[i]
	}
	for i, flag := range flags {
		*flag = *flag || later.Flags>>i&1 != 0
	}
	for i, e := range examples {
		e.merge(example{path, later.Lines[i], later.Examples[i]})
	}
}
