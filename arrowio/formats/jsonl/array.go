package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/storage"
)

// In an array, a record runs from just after one separator up to and including the next, which is a comma or the
// closing bracket. So a piece, like a checkpoint, starts where no string or bracket is open.

const (
	blanks    = " \t\r\n"
	stepBytes = 16 << 10 // How much is looked at, at a time, of the text around the array. No name may be longer.
)

// An arrayFile finds the array of one file, cuts it, and checks what follows it.
type arrayFile struct {
	*text.Input
	field   *string // The member of the file's object that is the array, or nil if the file is one.
	closing byte    // The bracket that has ended the array.
}

// frameArray makes the input's records the items of its array. Unless it is resumed, it moves to the first.
func frameArray(in *text.Input, field *string, resumed bool) (err error) {
	a := &arrayFile{Input: in, field: field}
	if !resumed {
		err = a.enter()
	}
	in.Cut, in.Trailer = a.cut, a.trailer
	return err
}

func (a *arrayFile) cut(data []byte) (end int) {
	var finder separatorFinder
	finder.find(data, func(place int) bool {
		end = place + 1
		return true
	})
	if finder.closed() {
		a.closing = data[end-1]
	}
	return end
}

// peekToken passes over blanks, and returns the start of what follows.
func (a *arrayFile) peekToken() ([]byte, error) {
	for {
		data, err := a.Peek(stepBytes)
		if rest := bytes.TrimLeft(data, blanks); len(rest) < len(data) {
			a.Discard(len(data) - len(rest))
		} else if len(data) == 0 {
			return nil, err
		} else {
			return data, nil
		}
	}
}

// expect is peekToken for a place at which the file must go on, with one of some bytes.
func (a *arrayFile) expect(starts, what string) ([]byte, error) {
	data, err := a.peekToken()
	if errors.Is(err, io.EOF) {
		return nil, storage.CutShort("where " + what + " should follow")
	} else if err == nil && starts != "" && bytes.IndexByte([]byte(starts), data[0]) < 0 {
		err = fmt.Errorf("on line %d, the JSON has %s where %s should be. Correct it", a.Line(), text.Quote(firstLine(data)), what)
	}
	return data, err
}

func firstLine(data []byte) []byte {
	line, _, _ := bytes.Cut(data, []byte{'\n'})
	return bytes.TrimSpace(line)
}

// enter moves past the array's opening bracket.
func (a *arrayFile) enter() error {
	data, err := a.expect("[{", "an array or an object")
	if err != nil {
		return err
	}
	isArray := data[0] == '['
	if a.Discard(1); isArray && a.field != nil {
		return fmt.Errorf("the file is an array, and so has no field %q. Leave out field=", *a.field)
	} else if isArray {
		return nil
	}
	arrays, found, err := a.findMember(true)
	if err != nil {
		return err
	} else if !found {
		return a.noArray(arrays)
	}
	if data, err = a.expect("", "a value"); err != nil {
		return err
	} else if data[0] != '[' {
		return fmt.Errorf("field %q holds %s, and not an array. Name the field that holds the records", *a.field, text.Quote(firstLine(data)))
	}
	a.Discard(1)
	return nil
}

// noArray words why an object, which has been passed over, is not what was asked for.
func (a *arrayFile) noArray(arrays []string) error {
	switch next, _ := a.peekToken(); {
	case len(next) > 0 && next[0] == '{':
		return errors.New("the file has one object after another, and no array around them. If each is on a line of its own, use read_jsonl")
	case a.field != nil && len(arrays) > 0:
		return fmt.Errorf("the file's object has no field %q; its arrays are %s", *a.field, column.QuoteNames(arrays))
	case len(arrays) > 0:
		return fmt.Errorf("the file is an object, and its arrays are %s. Pass the one to read, as in field=%q. "+
			"If the object is one record, and on one line, use read_jsonl", column.QuoteNames(arrays), arrays[0])
	}
	return errors.New("the file is an object, and none of its fields is an array. If it is one record, and on one line, use read_jsonl. " +
		`If it is a table from pandas, save that with to_json(orient="records")`)
}

// findMember moves to the value of the object's member that field names, or else past the object's end. It starts
// after the opening brace, or else after a value. arrays has the first names of the arrays that it passes over.
func (a *arrayFile) findMember(first bool) (arrays []string, found bool, _ error) {
	for ; ; first = false {
		starts, what := ",}", "a comma or }"
		if first {
			starts, what = `"}`, "a name in double quotes"
		}
		data, err := a.expect(starts, what)
		if err != nil {
			return nil, false, err
		} else if data[0] == '}' {
			a.Discard(1)
			return arrays, false, nil
		} else if !first {
			a.Discard(1)
		}
		name, err := a.readName()
		if err != nil || a.field != nil && name == *a.field {
			return nil, err == nil, err
		}
		if data, err = a.expect("", "a value"); err != nil {
			return nil, false, err
		} else if data[0] == '[' && len(arrays) < 100 {
			arrays = append(arrays, name)
		}
		if err := a.skipValue(name); err != nil {
			return nil, false, err
		}
	}
}

// readName moves past a member's name and colon.
func (a *arrayFile) readName() (name string, _ error) {
	data, err := a.expect(`"`, "a name in double quotes")
	if err != nil {
		return "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.Decode(&name) != nil {
		return "", fmt.Errorf("on line %d, the name that starts with %s is not valid JSON, or is longer than %d bytes. Correct it",
			a.Line(), text.Quote(firstLine(data)), stepBytes)
	}
	a.Discard(int(decoder.InputOffset()))
	if _, err = a.expect(":", "a colon"); err == nil {
		a.Discard(1)
	}
	return name, err
}

// skipValue moves to the separator after a member's value, and holds only a step of it at a time.
func (a *arrayFile) skipValue(name string) error {
	var finder separatorFinder
	for found := false; !found; {
		data, err := a.Peek(stepBytes)
		if len(data) == 0 && errors.Is(err, io.EOF) {
			return storage.CutShort("inside the field " + strconv.Quote(name))
		} else if len(data) == 0 {
			return err
		}
		end := len(data)
		finder.find(data, func(place int) bool {
			end, found = place, true
			return false
		})
		a.Discard(end)
	}
	return nil
}

// trailer implements text.Input's Trailer. It reads to the file's end, since a stray bracket would otherwise cut the
// array short in silence, and a compressed file's checksum comes last.
func (a *arrayFile) trailer() error {
	if a.closing == 0 {
		return nil
	} else if a.closing != ']' {
		return fmt.Errorf("on line %d, a } closes the array. Look for a bracket that is missing or too many, there or before", a.Line())
	}
	if a.field != nil {
		if _, again, err := a.findMember(false); err != nil {
			return err
		} else if again {
			return fmt.Errorf("on line %d, the file's object has the field %q a second time. Remove one", a.Line(), *a.field)
		}
	}
	data, err := a.peekToken()
	if err == nil {
		err = fmt.Errorf("on line %d, %s follows the end of the JSON. Keep each array in a file of its own, or look for a bracket too many",
			a.Line(), text.Quote(firstLine(data)))
	}
	return err
}

// eachItem is eachLine for a piece of an array. A comma before the closing bracket is let pass.
func (l *lexer) eachItem(p *text.Piece, f func(line int64, i int)) {
	var finder separatorFinder
	l.data, l.end = p.Data, -1
	line := p.Line
	finder.find(p.Data, func(end int) bool {
		l.start, l.end = l.end+1, end
		if i := l.space(l.start); i < end || l.data[end] == ',' {
			l.startLine = line
			f(line+int64(bytes.Count(l.data[l.start:i], []byte{p.Newline})), i)
		}
		line += int64(bytes.Count(l.data[l.start:end], []byte{p.Newline}))
		return true
	})
	l.data = nil
}
