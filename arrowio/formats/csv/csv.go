// Package csv reads tables of delimited text.
//
// Each file's head gives its layout: the delimiter, where the table starts and the order of its
// columns. A sample of the files and dtypes= give the types. What could be read in two ways is an
// error that names the argument which settles it, and a later value that its column cannot hold
// exactly fails that one record.
//
// Package encoding/csv makes a string of each record, and Arrow Go's reader infers types from one row.
package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Wanted picks the tables of a folder.
var Wanted = text.Named(".csv", ".tsv", ".psv", ".tab")

type dataset struct {
	Options
	first    *layout
	element  *column.Type
	selected bool // Columns that the element lacks are passed over.
	nulls    nullValues
	parsers  sync.Pool
	proofs   sync.Map // Of *quotingProof, by path.
	tables   sync.Map // Of *table, by *storage.File and by what tells tables apart.
}

// New returns the format of the files' rows. If columns is nil, they have every column.
// warn is told of each guess that the user might not share.
func New(files []storage.File, columns []string, o Options, warn func(format string, args ...any)) (formats.Format, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	d := &dataset{Options: o, selected: columns != nil, nulls: newNullValues(o.NullValues)}
	stats, err := d.sample(files, warn)
	if err != nil {
		return nil, err
	}
	if err := declare(stats, o.Dtypes.Type); err != nil {
		return nil, fmt.Errorf("dtypes=: %w", err)
	}
	// Every column has a say in the decimal point, so that choosing columns changes no value.
	j := inference{Options: &o, delimiter: d.first.delimiter, warn: warn}
	for _, s := range stats {
		j.proven = [...]bool{j.proven[0] || s.proves(0, j.delimiter), j.proven[1] || s.proves(1, j.delimiter)}
	}
	if d.selected {
		if stats, err = formats.SelectFrom(stats, (*columnStats).columnName, columns); err != nil {
			return nil, err
		}
	}
	fields, builders := make([]column.Field, len(stats)), make([]textvalue.Builder, len(stats))
	for i, s := range stats {
		spec, err := j.spec(s)
		if err != nil {
			return nil, err
		}
		fields[i], builders[i] = column.Field{Name: s.name, Type: spec.Type}, textvalue.NewBuilder(spec)
	}
	d.element = column.StructOf(fields, false)
	d.parsers.New = func() any { return &parser{dataset: d, builders: append([]textvalue.Builder{}, builders...)} }
	return d, nil
}

func (s *columnStats) columnName() string { return s.name }

func declare(stats []*columnStats, dtypes *column.Type) error {
	if dtypes == nil {
		return nil
	} else if dtypes.Kind != column.Struct {
		for _, s := range stats {
			s.declared = dtypes
		}
		return textvalue.CheckScalar(dtypes)
	} else if len(dtypes.Fields) == 0 {
		return nil
	}
	var names []string
	for _, f := range dtypes.Fields {
		if err := textvalue.CheckScalar(f.Type); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		names = append(names, f.Name)
	}
	named, err := formats.SelectFrom(stats, (*columnStats).columnName, names)
	for i, s := range named {
		s.declared = dtypes.Fields[i].Type
	}
	return err
}

// sample sets the first layout, and gathers statistics of its columns.
func (d *dataset) sample(files []storage.File, warn func(string, ...any)) (stats []*columnStats, _ error) {
	byName := map[string]*columnStats{}
	var current *layout
	var at, empty example
	var found bool
	begin := func(file storage.File, in *text.Input) (err error) {
		at.path = file.Path
		if current, err = d.readLayout(in, d.first); err != nil || d.first != nil {
			return err
		}
		if d.first = current; !current.header && d.Header == nil && d.Names == nil {
			warn("%s: the first row looks like values, so the columns are named column_0 and so on. "+
				"Pass header=False or a list of names if that is right, and header=True if not", file.Path)
		}
		for _, name := range current.names {
			byName[name] = &columnStats{name: name}
			stats = append(stats, byName[name])
		}
		return nil
	}
	err := d.Sample(files, begin, func(p *text.Piece) bool {
		targets := make([]*columnStats, len(current.names))
		for i, name := range current.names {
			targets[i] = byName[name]
		}
		found = d.observePiece(p, current, targets, at, &empty) || found
		return found
	})
	if d.first == nil && err == nil {
		err = fmt.Errorf("%s: %w", files[0].Path, errNoHeader)
	}
	if empty.line != 0 && d.SkipEmptyRows == nil {
		warn("%s: line %d has no values, and such rows are left out. Pass skip_empty_rows=True if that is right, "+
			"or skip_empty_rows=False to read them as nulls", empty.path, empty.line)
	}
	return stats, err
}

// observePiece observes the well-formed records of a piece, and reports whether it has any record.
// It notes in empty a row among them that is left out, and that some writers mean as nulls.
func (d *dataset) observePiece(p *text.Piece, l *layout, targets []*columnStats, at example, empty *example) (found bool) {
	var scratch []byte
	var blank example
	lines := lineCounter{piece: p}
	for i := 0; i < len(p.Data); {
		at.line = lines.at(i)
		if end := l.blankEnd(p.Data, i); end >= 0 {
			if len(targets) == 1 || p.Data[i] == l.delimiter {
				blank.note(at, nil)
			}
			i = nextRecord(p.Data, end)
			continue
		}
		if found = true; empty.line == 0 {
			*empty = blank
		}
		width, whole := 0, true
		next := l.record(p.Data, i, &scratch, func(place int, f field) { width, whole = place+1, whole && f.err == nil })
		if whole && (width == len(targets) || width == len(targets)+l.spare) {
			l.record(p.Data, i, &scratch, func(place int, f field) {
				if place < len(targets) && targets[place] != nil {
					targets[place].observe(f, &d.nulls, at)
				}
			})
		}
		i = next
	}
	return found
}

func (d *dataset) Type() *column.Type { return d.element }

// targets returns the place in the element of each of a file's columns, or -1.
func (d *dataset) targets(l *layout) ([]int, error) {
	places := make(map[string]int, len(l.names))
	targets := make([]int, len(l.names))
	for i, name := range l.names {
		places[name], targets[i] = i, -1
	}
	for i, f := range d.element.Fields {
		place, ok := places[f.Name]
		if !ok {
			return nil, fmt.Errorf("the file has no column %q; its columns are %s. Pass the columns= that every file has", f.Name, column.QuoteNames(l.names))
		}
		targets[place] = i
	}
	for i, target := range targets {
		if target < 0 && !d.selected {
			return nil, fmt.Errorf("the file has the column %q, which the first file lacks. Pass the columns= that every file has", l.names[i])
		}
	}
	return targets, nil
}

func (d *dataset) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	in, err := d.OpenFile(ctx, a, file)
	if err != nil {
		return nil, err
	}
	t, err := d.readTable(in)
	if errors.Is(err, io.EOF) {
		in.Close()
		return noRows{}, nil
	} else if err != nil {
		in.Close()
		return nil, err
	}
	search := func() (bool, error) {
		proof, _ := d.proofs.LoadOrStore(file.Path, &quotingProof{file: file})
		return d.searchForQuoting(ctx, a, proof.(*quotingProof))
	}
	provesQuoting := search
	if !d.mayHaveStrayQuotes() {
		provesQuoting = nil
	}
	return in.Scan(from, func(piece *text.Piece, out formats.Sink) { d.decode(piece, t, provesQuoting, out) }, d.splitter(t.layout, search))
}

// readTable moves the input to its first record.
func (d *dataset) readTable(in *text.Input) (*table, error) {
	l, err := d.readLayout(in, d.first)
	if err != nil {
		return nil, err
	}
	targets, err := d.targets(l)
	return &table{l, targets}, err
}

func (d *dataset) decode(piece *text.Piece, t *table, provesQuoting func() (bool, error), out formats.Sink) {
	p := d.parsers.Get().(*parser)
	p.prepare(piece, t.layout, t.targets)
	p.provesQuoting = provesQuoting
	p.decode(out)
	d.parsers.Put(p)
}

type noRows struct{}

func (noRows) Next() (formats.Block, error) { return nil, io.EOF }
func (noRows) Close()                       {}
