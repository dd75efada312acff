package summary

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
)

// JSON returns {"rows": N, "max_vocabulary": N, "columns": {NAME: {...}}}, in which each value is written as a plan's
// literals are. A figure that a column does not have is left out. It may be called once, after the last Add.
func (s *Summary) JSON() []byte {
	out := fmt.Appendf(nil, `{"rows":%d,"max_vocabulary":%d,"columns":{`, s.rows, s.maxVocabulary)
	for i, c := range s.columns {
		out = append(appendString(separate(out, i), []byte(c.name)), ":{"...)
		out = append(c.appendVocabulary(c.appendFigures(out)), '}')
	}
	return append(out, "}}"...)
}

func separate(out []byte, item int) []byte {
	if item == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out, text []byte) []byte {
	if slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }) {
		quoted, _ := json.Marshal(string(text)) // A string always has a JSON form.
		return append(out, quoted...)
	}
	return append(append(append(out, '"'), text...), '"')
}

// spellFloat writes no float as an integer, and only one kind of zero.
func spellFloat(x float64) string {
	switch {
	case math.IsNaN(x):
		return `{"float":"nan"}`
	case math.IsInf(x, 1):
		return `{"float":"inf"}`
	case math.IsInf(x, -1):
		return `{"float":"-inf"}`
	case x == 0:
		return "0.0"
	}
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func (s *statistics) appendFigures(out []byte) []byte {
	out = fmt.Appendf(out, `"dtype":%s,"count":%d,"nulls":%d`, s.item.Notation(), s.count, s.nulls)
	if s.lengths.any {
		out = fmt.Appendf(out, `,"min_length":%d,"max_length":%d`, s.lengths.low, s.lengths.high)
	}
	const extremes = `,"min":%v,"max":%v`
	switch {
	case s.floats.any:
		out = fmt.Appendf(out, extremes, spellFloat(s.floats.low), spellFloat(s.floats.high))
	case s.unsigned.any:
		out = fmt.Appendf(out, extremes, s.unsigned.low, s.unsigned.high)
	case s.item.Kind == column.Bool && s.signed.any:
		out = fmt.Appendf(out, extremes, s.signed.low != 0, s.signed.high != 0)
	case s.signed.any:
		out = fmt.Appendf(out, extremes, s.signed.low, s.signed.high)
	default:
		return out
	}
	mean, deviation := s.meanAndDeviation()
	if out = append(append(out, `,"mean":`...), mean...); s.count > 1 {
		out = append(append(out, `,"std":`...), spellFloat(deviation)...)
	}
	return out
}

// meanAndDeviation gives the mean of times as a whole count of their unit, rounded down.
func (s *statistics) meanAndDeviation() (mean string, deviation float64) {
	if math.IsInf(s.floats.low, 0) || math.IsInf(s.floats.high, 0) {
		return spellFloat(s.floats.low + s.floats.high), math.NaN()
	}
	if s.count > 1 {
		deviation = s.moments.deviation(s.count)
	}
	exact := s.moments.mean(s.count)
	if k := s.item.Kind; k == column.Datetime || k == column.Timedelta {
		return new(big.Int).Div(exact.Num(), exact.Denom()).String(), deviation
	}
	nearest, _ := exact.Float64()
	return spellFloat(nearest), deviation
}

func (s *statistics) appendVocabulary(out []byte) []byte {
	v := s.vocabulary
	if v == nil && hasVocabulary(s.item) {
		return append(out, `,"vocabulary_too_large":true`...)
	} else if v == nil {
		return out
	}
	var counts []byte
	out, done := append(out, `,"vocabulary":[`...), 0
	for value, count := range v.sorted() {
		out, counts = append(separate(out, done), value...), strconv.AppendInt(separate(counts, done), count, 10)
		done++
	}
	s.dropVocabulary()
	return append(append(append(out, `],"counts":[`...), counts...), ']')
}
