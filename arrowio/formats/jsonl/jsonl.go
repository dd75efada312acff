// Package jsonl reads JSON objects: one on each line, or the items of an array. The two differ only in how
// a file is cut into records.
//
// The types come from a sample of the files, from the observations of whole ones, and from dtypes=. A value
// that an inferred type cannot hold exactly, or a field that was never seen, is a formats.Misfit.
//
// Package encoding/json cannot write into columns, and Arrow Go's reader rounds integers above 2^53.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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

// WantedArrays picks the JSON files of a folder.
var WantedArrays = text.Named(".json")

// Options are the arguments of read_jsonl.
type Options struct {
	text.Options
	Dtypes   column.Declared `json:"dtypes"`
	MaxDepth int             `json:"max_depth"`
}

// ArrayOptions are the arguments of read_json.
type ArrayOptions struct {
	Options
	Field *string `json:"field"` // The array's name in the object that a file is, or nil if a file is the array.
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
	ArrayOptions
	inArrays         bool
	record, inStates *column.Type
	widened          bool
	parsers          sync.Pool
}

// New returns the format of the records of JSON Lines files. If columns is nil, they have every field.
func New(files []storage.File, columns []string, o Options, survey formats.Survey) (formats.Format, error) {
	d := &dataset{ArrayOptions: ArrayOptions{Options: o}}
	return d, d.infer(files, columns, survey)
}

// NewArrays is New for files that each hold one array.
func NewArrays(files []storage.File, columns []string, o ArrayOptions, survey formats.Survey) (formats.Format, error) {
	d := &dataset{ArrayOptions: o, inArrays: true}
	return d, d.infer(files, columns, survey)
}

func (d *dataset) infer(files []storage.File, columns []string, survey formats.Survey) error {
	if err := cmp.Or(d.Check(), checkMaxDepth(d.MaxDepth)); err != nil {
		return err
	}
	root, err := d.sample(files)
	if err != nil {
		return err
	}
	if t := d.Dtypes.Type; t != nil && (t.Kind != column.Struct || t.Tuple) {
		return errors.New(`dtypes= must be a dict, such as {"score": "float32", "tags": ["string"]}`)
	} else if t != nil {
		if err := root.declare(t); err != nil {
			return err
		}
	}
	var sampled *column.Type
	if fields, err := root.choose(columns); err == nil {
		d.inStates, sampled = recordOf(fields, typing{}), recordOf(fields, typing{chats: true})
	}
	observations, err := survey(d)
	if err != nil {
		return err
	}
	root.keepIntegers()
	for i, found := range observations {
		if whole := (&typeNode{}); (i == 0 || !bytes.Equal(found, observations[i-1])) && json.Unmarshal(found, whole) == nil {
			root.merge(whole)
		}
	}
	if len(root.Fields) == 0 {
		return fmt.Errorf("%s: there is no record to take the fields from. Check the paths, or give the fields in dtypes=", files[0].Path)
	}
	fields, err := root.choose(columns)
	if err != nil {
		return err
	}
	d.record = recordOf(fields, everyRule)
	d.widened = d.record != sampled
	d.parsers.New = func() any {
		return &parser{lexer: d.newLexer(), root: newNode(root, d.record, 0), selected: columns != nil}
	}
	return nil
}

// choose returns the fields of the root that columns= asks for.
func (s *typeNode) choose(columns []string) ([]*typeNode, error) {
	if columns == nil && s.Values&tooManyNames != 0 {
		return nil, fmt.Errorf("the records have more than %d fields. Choose among them with columns=", maxFields)
	}
	fields, err := formats.SelectFrom(s.Fields, func(f *typeNode) string { return f.Name }, columns)
	if err != nil {
		return nil, fmt.Errorf("%w. If it first appears late in the files, give it a type in dtypes=", err)
	}
	return fields, nil
}

func (d *dataset) newLexer() lexer { return lexer{maxDepth: d.MaxDepth, inArray: d.inArrays} }

func (d *dataset) sample(files []storage.File) (*typeNode, error) {
	root := newRoot()
	var path string
	var firstFault error
	begin := func(file storage.File, in *text.Input) error {
		path = file.Path
		return d.begin(in, false)
	}
	err := d.Sample(files, begin, func(p *text.Piece) bool {
		found, fault := d.observePiece(p)
		if root.merge(found); firstFault == nil && fault != nil {
			firstFault = fmt.Errorf("%s: %w", path, fault)
		}
		return root.Values != 0 || firstFault != nil
	})
	if err == nil && root.Values == 0 {
		err = firstFault
	}
	return root, err
}

// begin makes the input's pieces runs of records. Unless it is resumed, it moves to the first.
func (d *dataset) begin(in *text.Input, resumed bool) error {
	if d.inArrays {
		return frameArray(in, d.Field, resumed)
	} else if head, _ := in.Peek(64); bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return errors.New("the file starts with a JSON array, and JSON Lines has an object on each line. Use read_json")
	}
	return nil
}

func (d *dataset) Type() *column.Type { return d.record }

// TypeInStates implements formats.Retyped.
func (d *dataset) TypeInStates() *column.Type { return cmp.Or(d.inStates, d.record) }

// Widened implements formats.Inferrer.
func (d *dataset) Widened() bool { return d.widened }

func (d *dataset) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	in, err := d.OpenFile(ctx, a, file)
	if err != nil {
		return nil, err
	}
	if err := d.begin(in, from != nil); err != nil {
		in.Close()
		return nil, err
	}
	return in.Scan(from, d.decode, d.splitRecords)
}

func (d *dataset) decode(piece *text.Piece, out formats.Sink) {
	p := d.parsers.Get().(*parser)
	p.decode(piece, out)
	d.parsers.Put(p)
}
