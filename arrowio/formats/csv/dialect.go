package csv

import (
	"bytes"
	"errors"
	"math/bits"

	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// A dialect is how one file sets its fields apart.
//
// A record ends at an LF, a CRLF or a CR outside quotes. A quote opens only at a field's start, or
// after spaces there, and is an ordinary character elsewhere, as in 5" disk.
type dialect struct {
	delimiter, quote byte
	quoting          bool
	ends             [256]ending
}

// An ending is what a byte ends.
type ending uint8

const (
	endsField ending = iota + 1
	endsRecord
)

func newDialect(delimiter byte, quote string) *dialect {
	d := &dialect{delimiter: delimiter, quoting: quote != ""}
	if d.quoting {
		d.quote = quote[0]
	}
	d.ends[delimiter], d.ends['\n'], d.ends['\r'] = endsField, endsRecord, endsRecord
	return d
}

// The methods below take data that ends with a line end, and has a piece's padding.

// fieldEnd returns the place of the first delimiter or line end from i on.
func (d *dialect) fieldEnd(data []byte, i int) int {
	delimiters := uint64(d.delimiter) * textvalue.Ones
	for ; ; i += 8 {
		word := textvalue.Word(data, i)
		if found := textvalue.Matches(word, delimiters) | textvalue.Matches(word, '\n'*textvalue.Ones) | textvalue.Matches(word, '\r'*textvalue.Ones); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

func (d *dialect) spaces(data []byte, i int) int {
	for data[i] == ' ' && d.delimiter != ' ' {
		i++
	}
	return i
}

// nextRecord returns the place after the line end at i.
func nextRecord(data []byte, i int) int {
	if data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

// blankEnd returns the line end of a record of nothing but delimiters and blanks, or else -1.
func (d *dialect) blankEnd(data []byte, i int) int {
	for data[i] == d.delimiter || data[i] == ' ' || data[i] == '\t' {
		i++
	}
	if d.ends[data[i]] != endsRecord {
		return -1
	}
	return i
}

// A field is one value of a record.
type field struct {
	text   []byte
	quoted bool
	end    int // The place of the delimiter or line end after it.
	err    error
}

var (
	errUnclosed = errors.New(`a quote is never closed. The file may be cut short; if quotes are ordinary characters in it, pass quote=None`)
	errStray    = errors.New(`text follows a closing quote. A quote inside a quoted field must be doubled; ` +
		`if quotes are ordinary characters in this file, pass quote=None`)
	errEscaped = errors.New(`a quote inside a quoted field is escaped with a backslash, and must be doubled. Write the file ` +
		`that way, as Spark does with escape='"'; if quotes are ordinary characters in it, pass quote=None`)
)

// field reads the field at i. Its text lies in scratch if it has doubled quotes.
func (d *dialect) field(data []byte, i int, scratch *[]byte) field {
	open := d.spaces(data, i)
	if data[open] != d.quote || !d.quoting {
		end := d.fieldEnd(data, open)
		return field{text: data[i:end], end: end}
	}
	*scratch = (*scratch)[:0]
	for i = open + 1; ; {
		length := bytes.IndexByte(data[i:], d.quote)
		if length < 0 {
			return field{end: len(data) - 1, err: errUnclosed}
		}
		closing := i + length
		if data[closing+1] == d.quote {
			*scratch, i = append(*scratch, data[i:closing+1]...), closing+2
			continue
		}
		f := field{text: data[i:closing], quoted: true, end: d.spaces(data, closing+1)}
		if len(*scratch) > 0 {
			*scratch = append(*scratch, f.text...)
			f.text = *scratch
		}
		if d.ends[data[f.end]] == 0 {
			f.end, f.err = d.fieldEnd(data, f.end), errStray
			if data[closing-1] == '\\' {
				f.err = errEscaped
			}
		}
		return f
	}
}

// record calls visit with each field of the record at i, and returns where the next record starts.
func (d *dialect) record(data []byte, i int, scratch *[]byte, visit func(place int, f field)) int {
	for place := 0; ; place++ {
		f := d.field(data, i, scratch)
		if visit(place, f); data[f.end] != d.delimiter {
			return nextRecord(data, f.end)
		}
		i = f.end + 1
	}
}

// cut returns the end of the last whole record of data, which needs no line end or padding, or 0.
//
// It is the one step that cannot run in parallel, so it avoids following the quotes from the start.
// An odd run of quotes that is not at a field's start either closes a quoted field or is ordinary
// text, so what follows it is outside quotes whatever came before. One near the end is enough.
func (d *dialect) cut(data []byte, newline byte) int {
	if !d.quoting {
		return text.LastLineEnd(data, newline)
	}
	for window := 4096; ; window *= 16 {
		i := max(0, len(data)-window)
		for i > 0 && data[i-1] == d.quote {
			i--
		}
		if end := d.cutFrom(data, i, newline); end > 0 || i == 0 {
			return end
		}
	}
}

func (d *dialect) cutFrom(data []byte, i int, newline byte) (end int) {
	for known, inside := i == 0, false; i < len(data); {
		run := len(data)
		if next := bytes.IndexByte(data[i:], d.quote); next >= 0 {
			run = i + next
		}
		if known && !inside {
			if line := text.LastLineEnd(data[i:run], newline); line > 0 {
				end = i + line
			}
		}
		for i = run; i < len(data) && data[i] == d.quote; {
			i++
		}
		if (i-run)%2 == 0 {
			continue
		}
		for run > 0 && data[run-1] == ' ' && d.delimiter != ' ' {
			run--
		}
		if run == 0 || d.ends[data[run-1]] != 0 {
			inside = !inside
		} else {
			known, inside = true, false
		}
	}
	return end
}
