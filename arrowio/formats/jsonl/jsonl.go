// Package jsonl reads JSON Lines: an object on each line.
//
// The types come from a sample of the files and from dtypes=. A later value that its column cannot
// hold exactly, or a field that the sample lacked, fails that one record.
//
// Package encoding/json cannot write into columns, and Arrow Go's reader rounds integers above 2^53.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Wanted picks the JSON Lines files of a folder.
var Wanted = text.Named(".jsonl", ".ndjson", ".jsonlines", ".json")

// Options are the arguments of read_jsonl.
type Options struct {
	text.Options
	Dtypes   column.Declared `json:"dtypes"`
	MaxDepth int             `json:"max_depth"`
}

// Defaults returns the options that a plan's arguments are decoded over.
func Defaults() Options { return Options{Options: text.Defaults(), MaxDepth: 64} }

// maxNesting keeps recursion well within a goroutine's stack.
const maxNesting = 10_000

func checkMaxDepth(depth int) error {
	if depth < 1 || depth > maxNesting {
		return fmt.Errorf("max_depth is %d, and must be from 1 to %d", depth, maxNesting)
	}
	return nil
}

type dataset struct {
	Options
	record, inColumns *column.Type
	parsers           sync.Pool
}

// New returns the format of the files' records. If columns is nil, they have every field.
func New(files []storage.File, columns []string, o Options) (formats.Format, error) {
	if err := cmp.Or(o.Check(), checkMaxDepth(o.MaxDepth)); err != nil {
		return nil, err
	}
	root, err := sample(files, o)
	if err != nil {
		return nil, err
	}
	if t := o.Dtypes.Type; t != nil && (t.Kind != column.Struct || t.Tuple) {
		return nil, errors.New(`dtypes= must be a dict, such as {"score": "float32", "tags": ["string"]}`)
	} else if t != nil {
		if err := root.declare(t); err != nil {
			return nil, err
		}
	}
	if len(root.fields) == 0 {
		return nil, fmt.Errorf("%s: there is no record to take the fields from. Check the paths, or give the fields in dtypes=", files[0].Path)
	}
	if columns != nil {
		if root.fields, err = formats.SelectFrom(root.fields, func(s *typeNode) string { return s.name }, columns); err != nil {
			return nil, fmt.Errorf("%w. If it first appears late in the files, give it a type in dtypes=", err)
		}
	}
	d := &dataset{Options: o}
	d.inColumns, _ = root.resolve(false) // It is nil if an object has too many names for that.
	if d.record, err = root.resolve(true); err != nil {
		return nil, err
	}
	d.parsers.New = func() any {
		return &parser{lexer: lexer{maxDepth: o.MaxDepth}, root: newNode(root, d.record, 0), selected: columns != nil}
	}
	return d, nil
}

func sample(files []storage.File, o Options) (*typeNode, error) {
	root, l := &typeNode{}, lexer{maxDepth: o.MaxDepth}
	var path string
	var firstFault error
	begin := func(file storage.File, in *text.Input) error {
		path = file.Path
		return refuseArray(in)
	}
	err := o.Sample(files, begin, func(p *text.Piece) bool {
		l.eachLine(p, func(line int64, i int) {
			if l.whole(i, func(i int) int { return l.skip(i, 0) }) {
				root.observe(&l, i)
			} else if firstFault == nil {
				firstFault = fmt.Errorf("%s: on line %d, %w", path, line, l.err)
			}
		})
		return root.seen || firstFault != nil
	})
	if err == nil && !root.seen {
		err = firstFault
	}
	return root, err
}

func refuseArray(in *text.Input) error {
	if head, _ := in.Peek(64); bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return errors.New("the file starts with a JSON array, and JSON Lines has an object on each line. `jq -c '.[]'` converts an array of objects")
	}
	return nil
}

func (d *dataset) Type() *column.Type { return d.record }

// TypeInStates implements formats.Retyped.
func (d *dataset) TypeInStates() *column.Type { return cmp.Or(d.inColumns, d.record) }

func (d *dataset) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	in, err := d.OpenFile(ctx, a, file)
	if err != nil {
		return nil, err
	}
	if err := refuseArray(in); err != nil {
		in.Close()
		return nil, err
	}
	return in.Scan(from, d.decode, splitRecords)
}

func (d *dataset) decode(piece *text.Piece, out formats.Sink) {
	p := d.parsers.Get().(*parser)
	p.decode(piece, out)
	d.parsers.Put(p)
}
