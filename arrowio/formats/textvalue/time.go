package textvalue

import (
	"math"
	"time"

	"headrace/arrowio/column"
)

// A Time is a date, or a date and a time, in ISO 8601.
type Time struct {
	seconds, nanoseconds int64 // Since 1970, in UTC if it is Zoned.
	Timed, Zoned         bool
}

// pair returns the value of the two digits at i, or more than 99.
func pair(text []byte, i int) int {
	if i+2 > len(text) || text[i]-'0' > 9 || text[i+1]-'0' > 9 {
		return 100
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}

// ReadTime reads 2024-01-31, with or without a time such as T12:30, " 12:30:05.25" or T12:30:05+01:00.
// It is not time.Parse, which needs a layout for each form and is several times slower.
func ReadTime(text []byte) (t Time, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return t, false
	}
	century, year, month, day := pair(text, 0), pair(text, 2), pair(text, 5), pair(text, 8)
	date := time.Date(100*century+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if century > 99 || year > 99 || month < 1 || month > 12 || day < 1 || day > 31 || day > 28 && date.Day() != day {
		return t, false
	}
	t.seconds, text = date.Unix(), text[10:]
	if t.Timed = len(text) > 0; !t.Timed {
		return t, true
	}
	hour, minute, second := pair(text, 1), pair(text, 4), 0
	if hour > 23 || minute > 59 || text[0] != 'T' && text[0] != ' ' || text[3] != ':' {
		return t, false
	}
	if text = text[6:]; len(text) > 0 && text[0] == ':' {
		if second = pair(text, 1); second > 59 {
			return t, false
		}
		if text = text[3:]; len(text) > 1 && text[0] == '.' {
			run, scale := digitRun(text[1:]), int64(1e9)
			if run == 0 || run > 9 {
				return t, false
			}
			for _, digit := range text[1 : 1+run] {
				scale /= 10
				t.nanoseconds += int64(digit-'0') * scale
			}
			text = text[1+run:]
		}
	}
	offset, ok := zoneOffset(text)
	t.seconds, t.Zoned = t.seconds+int64(3600*hour+60*minute+second-offset), len(text) > 0
	return t, ok
}

func zoneOffset(text []byte) (seconds int, ok bool) {
	if len(text) == 0 || string(text) == "Z" {
		return 0, true
	}
	hours, minutes := pair(text, 1), 0
	if len(text) == 5 || len(text) == 6 && text[3] == ':' {
		minutes = pair(text, len(text)-2)
	} else if len(text) != 3 {
		return 0, false
	}
	if seconds = 3600*hours + 60*minutes; text[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours <= 23 && minutes <= 59 && (text[0] == '+' || text[0] == '-')
}

// Ticks returns the time as a count of ticks of the given nanoseconds, if that is exact.
func (t Time) Ticks(tick int64) (int64, bool) {
	if tick >= 1e9 {
		return t.seconds / (tick / 1e9), t.nanoseconds == 0 && t.seconds%(tick/1e9) == 0
	}
	inRange := tick > 1 || max(t.seconds, -t.seconds) < math.MaxInt64/1_000_000_000
	return t.seconds*(1e9/tick) + t.nanoseconds/tick, inRange && t.nanoseconds%tick == 0
}

// Fine reports whether the time needs nanoseconds.
func (t Time) Fine() bool { return t.nanoseconds%1000 != 0 }

// Type returns the type that a column of such times is given.
func (t Time) Type() *column.Type {
	unit, zone := "us", ""
	if !t.Timed {
		unit = "D"
	} else if t.Fine() {
		unit = "ns"
	}
	if t.Zoned {
		zone = "UTC"
	}
	return column.ZonedTime(unit, zone)
}
