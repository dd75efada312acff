package jsonl

import (
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
)

// Documents parses JSON that a column holds, a document in each row. Only the declared fields are read, at any depth,
// and a document may span lines. It is safe for concurrent use.
type Documents struct {
	Type *column.Type

	width   int // How many values a null takes.
	parsers sync.Pool
}

// NewDocuments returns the parser of documents that are objects, or arrays, of a declared type.
func NewDocuments(declared *column.Type, maxDepth int) (*Documents, error) {
	if err := checkMaxDepth(maxDepth); err != nil {
		return nil, err
	} else if declared.Kind != column.List && (declared.Kind != column.Struct || declared.Tuple || len(declared.Fields) == 0) {
		return nil, errors.New(`dtypes must be a dict of the fields to read, such as {"score": "float32", "tags": ["string"]}, or a list`)
	}
	root := newRoot()
	if err := root.declare(declared); err != nil {
		return nil, err
	}
	d := &Documents{Type: root.resolve(typing{})}
	d.width = newNode(root, d.Type, 0).width()
	d.parsers.New = func() any {
		return &parser{lexer: lexer{maxDepth: maxDepth, document: true}, root: newNode(root, d.Type, 0), piece: &text.Piece{}}
	}
	return d, nil
}

// Parse returns the value of each row, or a column.RowError for the first that does not fit. A null stays null.
func (d *Documents) Parse(a *mem.Account, texts *column.Column) (column.Column, error) {
	// A value takes a word in its builder and at most another in its column. One of a list takes two bytes of text.
	size := 16*d.width*texts.Len + 3*texts.Size()
	if d.Type.Contains(func(t *column.Type) bool { return t.Kind == column.List }) {
		size += 6 * texts.Size()
	}
	if err := a.Claim(size); err != nil {
		return column.Column{}, err
	}
	p := d.parsers.Get().(*parser)
	defer d.parsers.Put(p)
	for row := range texts.Len {
		if texts.IsNull(row) {
			p.root.addNull()
		} else if !p.parseDocument(texts.BytesAt(row)) {
			p.root.truncate(0)
			return column.Column{}, &column.RowError{Row: row, Reason: fmt.Sprintf("cannot be parsed: %s", p.err)}
		}
	}
	return p.root.finish(a), nil
}

func (p *parser) parseDocument(document []byte) bool {
	if document, p.err = text.ToUTF8(document); p.err != nil {
		return false
	}
	p.data = append(append(p.data[:0], document...), make([]byte, 1+text.Padding)...)
	p.end, p.valid = len(document), utf8.Valid(document)
	opening, what := byte('{'), "an object"
	if p.root.Kind == column.List {
		opening, what = '[', "an array"
	}
	i := p.space(0)
	if p.data[i] != opening && string(p.data[i:i+4]) != "null" {
		p.expected(i, what)
	} else if i = p.value(p.root, i); i != 0 {
		if i = p.space(i); i == p.end {
			return true
		}
		p.expected(i, "the document's end")
	}
	return false
}
