package textvalue

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"headrace/arrowio/column"
)

// A Number is the spelling of a number.
type Number struct {
	Plain   string // As strconv reads it.
	Whole   bool   // It has no point and no exponent.
	Pointed bool
	Padded  bool // It has a leading zero, as an identifier might.
	Grouped bool // Its thousands are set apart.
}

// A plain space is not among them, since "101 202" is as likely to be two numbers.
var groupMarks = []string{",", ".", "'", "\u00a0", "\u202f", "\u2019"}

func digitRun(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// ReadNumber reads all of text as a number with the given decimal point.
func ReadNumber(text []byte, point byte) (n Number, ok bool) {
	plain := make([]byte, 0, 32)
	if rest, minus := bytes.CutPrefix(text, []byte("\u2212")); minus {
		plain, text = append(plain, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		plain, text = append(plain, text[0]), text[1:]
	}
	run := digitRun(text)
	if run == 0 && len(text) <= len("infinity") {
		switch word := strings.ToLower(string(text)); word {
		case "nan":
			return Number{Plain: word}, true
		case "inf", "infinity":
			return Number{Plain: string(plain) + word}, true
		}
	}
	n.Padded = run > 1 && text[0] == '0'
	groupable := 0 < run && run <= 3 && text[0] != '0'
	plain, text = append(plain, text[:run]...), text[run:]
	for i := 0; groupable && len(text) > 3 && text[0] != point && i < len(groupMarks) && !n.Grouped; i++ {
		for mark := []byte(groupMarks[i]); bytes.HasPrefix(text, mark) && digitRun(text[len(mark):]) == 3; n.Grouped = true {
			plain, text = append(plain, text[len(mark):][:3]...), text[len(mark)+3:]
		}
	}
	n.Whole = len(text) == 0
	if n.Pointed = len(text) > 0 && text[0] == point; n.Pointed {
		fraction := digitRun(text[1:])
		plain, text, run = append(append(plain, '.'), text[1:1+fraction]...), text[1+fraction:], run+fraction
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		start := 1
		if text[1] == '-' || text[1] == '+' {
			start = 2
		}
		if power := digitRun(text[start:]); power > 0 {
			plain, text = append(plain, text[:start+power]...), text[start+power:]
		}
	}
	if run == 0 || len(text) > 0 {
		return Number{}, false
	}
	n.Plain = strings.TrimPrefix(string(plain), "+")
	return n, true
}

// Integer returns the bits of n as an integer of kind k, if it is one. 12.0 is.
func (n Number) Integer(k column.Kind) (uint64, bool) {
	digits, fraction, _ := strings.Cut(n.Plain, ".")
	if strings.Trim(fraction, "0") != "" {
		return 0, false
	}
	if k.Unsigned() {
		value, err := strconv.ParseUint(digits, 10, 8*k.Width())
		return value, err == nil
	}
	value, err := strconv.ParseInt(digits, 10, 8*k.Width())
	return uint64(value), err == nil
}

// float returns the bits of n as a float32 or float64, unless it is beyond their range.
func (n Number) float(k column.Kind) (uint64, bool) {
	value, err := strconv.ParseFloat(n.Plain, 8*k.Width())
	if k == column.Float32 {
		return uint64(math.Float32bits(float32(value))), err == nil
	}
	return math.Float64bits(value), err == nil
}

// InFloatRange reports whether n is within the range of a float64.
func (n Number) InFloatRange() bool {
	_, ok := n.float(column.Float64)
	return ok
}

// Rounded reports whether n is an integer that a float64 would change.
func (n Number) Rounded() bool {
	if !n.Whole || len(n.Plain) < 16 {
		return false
	}
	value, _ := strconv.ParseFloat(n.Plain, 64)
	return strconv.FormatFloat(value, 'f', 0, 64) != n.Plain
}

// appendDecimal appends n as a decimal of type t, if that holds it exactly.
func (n Number) appendDecimal(to []byte, t *column.Type) ([]byte, bool) {
	const longest = 4 * column.MaxPrecision
	digits, exponent, _ := strings.Cut(strings.ToLower(n.Plain), "e")
	power, err := strconv.Atoi(exponent)
	if exponent != "" && err != nil || len(digits) > longest || power < -longest || power > longest {
		return to, false
	}
	value, ok := new(big.Rat).SetString(digits + "e" + strconv.Itoa(power+t.Scale))
	if !ok || !value.IsInt() || len(strings.TrimPrefix(value.Num().String(), "-")) > t.Precision {
		return to, false
	}
	width := t.Kind.Width()
	wrapped := new(big.Int).Mod(value.Num(), new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
	for i := range wrapped {
		to = append(to, wrapped[width-1-i])
	}
	return to, true
}

// ReadBool reads true or false, in any case.
func ReadBool(text []byte) (value uint64, ok bool) {
	if bytes.EqualFold(text, []byte("true")) {
		return 1, true
	}
	return 0, bytes.EqualFold(text, []byte("false"))
}
