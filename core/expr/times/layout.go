package times

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// A layout is a format of strptime, in which names are English whatever the locale.
type layout struct {
	format string
	zoned  bool
}

const directives = "YymbBdjaAHIpMSfz%"

func parseLayout(format string) (*layout, error) {
	l := &layout{format: strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(strings.TrimSpace(format))}
	used := ""
	for _, rest, found := strings.Cut(l.format, "%"); found; _, rest, found = strings.Cut(rest[1:], "%") {
		if rest == "" || !strings.Contains(directives, rest[:1]) {
			return nil, fmt.Errorf("the format %q has %%%.1s, which is not one of %%Y %%y %%m %%b %%B %%d %%j %%a %%A %%H %%I %%p %%M %%S %%f %%z %%F %%T %%%%", format, rest)
		} else if rest[0] != '%' && strings.Contains(used, rest[:1]) {
			return nil, fmt.Errorf("the format %q has %%%.1s twice; %%m is the month, and %%M the minute", format, rest)
		}
		used += rest[:1]
	}
	if strings.Contains(used, "I") != strings.Contains(used, "p") {
		return nil, fmt.Errorf("the format %q needs %%I and %%p together, or else %%H for a clock of 24 hours", format)
	}
	l.zoned = strings.Contains(used, "z")
	return l, nil
}

// fields are what a text says. Those that it leaves out are as at the start of 1900, as in Python.
type fields struct {
	year, month, day, dayOfYear       int
	hour, minute, second, microsecond int
	afternoon                         int
	offset                            int64
}

// read returns the microseconds since 1970, if the whole text is a real time in this layout.
func (l *layout) read(text []byte) (microseconds int64, ok bool) {
	f := fields{year: 1900, month: 1, day: 1}
	for i := 0; i < len(l.format); i++ {
		switch c := l.format[i]; c {
		case '%':
			i++
			text, ok = f.read(l.format[i], text)
		case ' ':
			ok = len(text) > 0 && text[0] == ' ' || i > 0 && l.format[i-1] == ' '
			text = bytes.TrimLeft(text, " ")
		default:
			if ok = len(text) > 0 && text[0] == c; ok {
				text = text[1:]
			}
		}
		if !ok {
			return 0, false
		}
	}
	date := time.Date(f.year, time.Month(f.month), f.day, 0, 0, 0, 0, time.UTC)
	ok = f.day <= 28 || date.Day() == f.day
	if f.dayOfYear > 0 {
		date = time.Date(f.year, time.January, f.dayOfYear, 0, 0, 0, 0, time.UTC)
		ok = date.Year() == f.year
	}
	seconds := date.Unix() + int64(3600*(f.hour+12*f.afternoon)+60*f.minute+f.second) - f.offset
	return seconds*1e6 + int64(f.microsecond), ok && len(text) == 0
}

var (
	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
	halves   = []string{"AM", "PM"}
)

// read takes one directive's value from the start of a text.
func (f *fields) read(directive byte, text []byte) (rest []byte, ok bool) {
	number := func(into *int, fewest, most, low, high int) {
		*into, rest, ok = readNumber(text, fewest, most)
		ok = ok && low <= *into && *into <= high
	}
	switch directive {
	case 'Y':
		number(&f.year, 4, 4, 1, 9999)
	case 'y':
		number(&f.year, 2, 2, 0, 99)
		f.year = 1969 + (f.year+31)%100
	case 'm':
		number(&f.month, 1, 2, 1, 12)
	case 'd':
		number(&f.day, 1, 2, 1, 31)
	case 'j':
		number(&f.dayOfYear, 1, 3, 1, 366)
	case 'H':
		number(&f.hour, 1, 2, 0, 23)
	case 'I':
		number(&f.hour, 1, 2, 1, 12)
		f.hour %= 12
	case 'M':
		number(&f.minute, 1, 2, 0, 59)
	case 'S':
		number(&f.second, 1, 2, 0, 59)
	case 'f':
		number(&f.microsecond, 1, 9, 0, 999_999_999)
		for digits := len(text) - len(rest); digits < 9; digits++ {
			f.microsecond *= 10
		}
		f.microsecond /= 1000
	case 'b', 'B':
		f.month, rest, ok = readName(text, months)
		f.month++
	case 'a', 'A':
		_, rest, ok = readName(text, weekdays)
	case 'p':
		f.afternoon, rest, ok = readName(text, halves)
	case 'z':
		f.offset, rest, ok = readOffset(text)
	default:
		rest, ok = bytes.CutPrefix(text, []byte("%"))
	}
	return rest, ok
}

// readNumber reads as many digits as there are, within two bounds.
func readNumber(text []byte, fewest, most int) (n int, rest []byte, ok bool) {
	digits := 0
	for ; digits < min(most, len(text)) && text[digits]-'0' <= 9; digits++ {
		n = 10*n + int(text[digits]-'0')
	}
	return n, text[digits:], digits >= fewest
}

// readName reads one of names, or its first three letters, in any case.
func readName(text []byte, names []string) (index int, rest []byte, ok bool) {
	for i, name := range names {
		for _, form := range [...]string{name, name[:min(3, len(name))]} {
			if len(text) >= len(form) && strings.EqualFold(string(text[:len(form)]), form) {
				return i, text[len(form):], true
			}
		}
	}
	return 0, text, false
}
