package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// maxValues bounds the fixed part of one delivery of rows, since missing fields make a row far larger than its line.
const maxValues = 1 << 19

// A parser reads lines straight into columns.
type parser struct {
	lexer
	root     *node
	selected bool // Fields of the record that the root lacks are passed over.
	piece    *text.Piece
	valid    bool // All of the piece is valid in its encoding.
}

func (p *parser) decode(piece *text.Piece, out formats.Sink) {
	p.piece, p.valid = piece, piece.Valid(piece.Data)
	var failures []formats.Failure
	deliver := func() {
		formats.Deliver(out, p.root.finish(piece.Account), failures)
		failures = nil
	}
	maxRows := max(1, maxValues/p.root.width())
	record := func(i int) int { return p.object(p.root, i) }
	p.eachRecord(piece, func(line int64, i int) {
		row := len(p.root.Words)
		if !p.whole(i, record) {
			if errors.As(p.err, new(formats.Misfit)) { // It is one only if the rest of the record is sound.
				p.whole(i, func(i int) int { return p.skip(i, 0) })
			}
			failures = append(failures, formats.Failure{Row: row, Err: fmt.Errorf("on line %d, %w", line, p.err)})
			p.root.truncate(row)
			p.root.addNull()
		}
		if row+1 == maxRows {
			deliver()
		}
	})
	deliver()
	p.piece = nil
}

func (p *parser) object(n *node, i int) int {
	data, row, filled := p.data, len(n.Words), 0
	i++
	for g := &n.first; data[i] != '}'; {
		f := g.field
		if f != nil && g.startsRight(data, i) && g.endsRight(data, i) {
			i += len(g.text)
		} else {
			name, next, more := p.member(i, g == &n.first)
			if next == 0 {
				return 0
			} else if !more {
				i = next - 1
				break
			}
			if f = n.byName[string(name)]; f == nil {
				if f = p.newField(n, name, next); f == nil {
					return 0
				}
			}
			g.field = f
			g.learn(data, i, next)
			i = next
		}
		if g = &f.after; f.skip {
			i = p.skip(i, 1)
		} else {
			if filled++; len(f.Words) > row { // Of two fields with one name the last counts, as in Python.
				f.truncate(row)
				filled--
			}
			i = p.value(f, i)
		}
		if i == 0 {
			return 0
		}
	}
	if filled < len(n.fields) {
		for _, f := range n.fields {
			if len(f.Words) == row {
				f.addNull()
			}
		}
	}
	n.Add(0)
	return i + 1
}

// newField returns the node that skips a field, or fails: a field is never dropped unasked.
func (p *parser) newField(n *node, name []byte, i int) *node {
	if n == p.root && p.selected || p.document {
		f := &node{skip: true}
		if len(n.byName) < maxFields {
			n.byName[string(name)] = f
		}
		return f
	}
	late := &typeNode{Name: string(name), parent: n.typeNode, places: new(int)}
	if !p.piece.Valid(name) {
		p.fail("a name %w", p.piece.Invalid(name))
	} else if late.observe(&p.lexer, i, n.depth+1) != 0 {
		otherwise := "columns= to leave it out"
		if n != p.root {
			otherwise = n.typeNode.dtypesArgument(`"json"`) + " to read the object whole"
		}
		p.misfit("field %s is not in the first records, from which the fields were taken. Pass %s to read it, or %s",
			late.path(), late.dtypesArgument(dtypeOf(late.resolve(everyRule))), otherwise)
	}
	return nil
}

// value appends the value at i. It tries the usual spelling of the node's type, and then all others.
func (p *parser) value(n *node, i int) int {
	data := p.data
	switch n.Kind {
	case column.String, column.Bytes:
		if data[i] == '"' && !n.Type.JSON {
			return p.string(n, i)
		}
	case column.Float64:
		if word, end := textvalue.Float(data, i, '.'); end != 0 {
			n.Add(word)
			return end
		}
	case column.Float32:
		if word, end := textvalue.Float(data, i, '.'); end != 0 {
			if word, ok := textvalue.Narrow(word); ok {
				n.Add(word)
				return end
			}
		}
	case column.Int64, column.Int32, column.Int16, column.Int8, column.Uint64, column.Uint32, column.Uint16, column.Uint8:
		if value, end := textvalue.Integer(data, i); end != 0 && data[end] != '.' && data[end]|0x20 != 'e' && n.Holds(value) {
			n.Add(uint64(value))
			return end
		}
	case column.Bool:
		if string(data[i:i+4]) == "true" {
			n.Add(1)
			return i + 4
		} else if string(data[i:i+5]) == "false" {
			n.Add(0)
			return i + 5
		}
	case column.Struct:
		if data[i] == '{' {
			return p.object(n, i)
		}
	case column.List, column.Tensor:
		if data[i] == '[' {
			return p.array(n, i)
		}
	}
	if string(data[i:i+4]) == "null" {
		n.addNull()
		return i + 4
	}
	return p.slowValue(n, i)
}

func (p *parser) string(n *node, i int) (end int) {
	start, lone := len(n.Bytes), false
	if n.Bytes, end, lone = p.text(i, n.Bytes); end == 0 {
		return 0
	}
	if (lone || !p.valid) && n.Kind == column.String {
		if raw := p.data[i+1 : end-1]; !p.piece.Valid(raw) {
			return p.fail("field %s %w", n.typeNode.path(), p.invalid(raw))
		} else if lone {
			return p.fail("field %s holds half of a surrogate pair, which is no character, in %s. Pass %s to read it as it is",
				n.typeNode.path(), text.Quote(n.Bytes[start:]), n.typeNode.dtypesArgument(`"bytes"`))
		}
	}
	n.Add(uint64(len(n.Bytes)))
	return end
}

// invalid words why some text is not valid in its encoding, to follow its name.
func (p *parser) invalid(raw []byte) error {
	if p.document {
		return fmt.Errorf(`is not UTF-8 (in %s). Save the JSON as UTF-8, or declare the field as "bytes"`, text.Quote(raw))
	}
	return p.piece.Invalid(raw)
}

func (p *parser) array(n *node, i int) int {
	data, before := p.data, len(n.item.Words)
	i, more := p.item(i+1, true, ']')
	for more {
		if i = p.value(n.item, i); i == 0 {
			return 0
		} else if data[i] != ',' {
			i, more = p.item(i, false, ']')
		} else if i++; data[i] == ' ' {
			i++
		} else if data[i] < ' ' {
			i = p.space(i)
		}
	}
	if count := len(n.item.Words) - before; n.Kind == column.Tensor && count != n.size && i != 0 {
		return p.fail("field %s has %d items, and dtypes= asks for %d. Pass a list such as [%q] to allow any length",
			n.typeNode.path(), count, n.size, n.Type.Elem)
	}
	n.Add(uint64(len(n.item.Words)))
	return i
}

func (p *parser) slowValue(n *node, i int) int {
	if start := p.space(i); start > i {
		return p.value(n, start)
	}
	end := p.skip(i, n.depth)
	if end == 0 {
		return 0
	}
	raw := p.data[i:end]
	spelled := raw
	switch {
	case n.Declared && (n.Kind == column.String || n.Kind == column.Bytes):
		if n.Kind == column.String && !p.valid && !p.piece.Valid(raw) {
			return p.fail("field %s %w", n.typeNode.path(), p.invalid(raw))
		}
		if n.Type.JSON && !p.checkStrings(i, end) {
			return 0
		}
		n.AddText(raw)
		return end
	case n.Kind >= column.String:
		spelled = nil
	case raw[0] == '"' && n.Declared:
		p.scratch, _, _ = p.text(i, p.scratch[:0])
		spelled = p.scratch
	case n.Kind == column.Datetime: // pandas writes a time as a count from 1970.
		if ticks, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			n.Add(uint64(ticks))
			return end
		}
	}
	if spelled != nil && n.Parse(spelled) {
		return end
	}
	return p.typeMismatch(n, i, raw, n.SuggestDtype(spelled))
}

func (p *parser) typeMismatch(n *node, i int, raw []byte, wider string) int {
	shown := text.Quote(raw)
	if raw[0] == '"' {
		shown = "the string " + text.Quote(raw[1:len(raw)-1])
	} else if raw[0] != '{' && raw[0] != '[' && len(raw) < 60 {
		shown = string(raw)
	}
	fail := p.misfit
	if n.typeNode.declared != nil {
		fail = p.fail
	} else if n.typeNode.Values == 0 {
		late := newRoot()
		late.observe(&p.lexer, i, n.depth)
		return fail("field %s holds %s, and the first records gave it no value to take a type from. Pass %s",
			n.typeNode.path(), shown, n.typeNode.dtypesArgument(dtypeOf(late.resolve(everyRule))))
	}
	cure := n.typeNode.dtypesArgument(strconv.Quote(wider))
	if wider == "string" && (n.typeNode.declared == nil || n.typeNode.isForTemplate()) {
		cure = n.typeNode.dtypesArgument(`"json"`) + " to read every value of it as it is"
	} else if wider == "string" {
		cure += " to read every value of it as text"
	}
	return fail("field %s holds %s, and %s. Pass %s", n.typeNode.path(), shown, n.DescribeType(), cure)
}

// misfit is fail for a value that the inferred types cannot hold.
func (p *parser) misfit(format string, args ...any) int {
	p.err = formats.Misfit{Err: fmt.Errorf(format, args...)}
	return 0
}

// checkStrings reports whether the strings of a value that skip has accepted are ones that json.loads accepts too.
func (p *parser) checkStrings(i, end int) bool {
	for {
		quote := bytes.IndexByte(p.data[i:end], '"')
		if quote < 0 {
			return true
		}
		start := i + quote
		if p.scratch, i, _ = p.text(start, p.scratch[:0]); i == 0 {
			return false
		} else if hasControl(p.data[start:i]) {
			p.fail("the string %s holds a control character, which JSON must escape. Correct it", text.Quote(p.data[start+1:i-1]))
			return false
		}
	}
}

func hasControl(data []byte) bool {
	i := 0
	for i+8 <= len(data) && (textvalue.Word(data, i)-' '*textvalue.Ones)&^textvalue.Word(data, i)&(0x80*textvalue.Ones) == 0 {
		i += 8
	}
	return slices.ContainsFunc(data[i:], func(c byte) bool { return c < ' ' })
}
