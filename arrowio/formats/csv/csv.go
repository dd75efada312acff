// Package csv reads tables of delimited text.
//
// Each file's head gives its layout: the delimiter, where the table starts and the order of its
// columns. A sample of the files, the observations of whole ones and dtypes= give the types. What could
// be read in two ways is an error that names the argument which settles it. A value that an inferred
// type cannot hold exactly is a formats.Misfit.
//
// Package encoding/csv makes a string of each record, and Arrow Go's reader infers types from one row.
package csv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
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
	columns  formats.ColumnUnion
	element  *column.Type
	sampled  *column.Type // What the sample gives the first file's columns, or nil if it does not settle that.
	selected bool         // Columns that the element lacks are passed over.
	nulls    nullValues
	parsers  sync.Pool
	proofs   sync.Map // Of *quotingProof, by path.
	tables   sync.Map // Of *table, by *storage.File and by what tells tables apart.
}

// New returns the format of the files' rows. If columns is nil, they have every column of any file.
// warn is told of each guess that the user might not share.
func New(files []storage.File, columns []string, o Options, survey formats.Survey, warn func(format string, args ...any)) (formats.Format, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	d := &dataset{Options: o, selected: columns != nil, nulls: newNullValues(o.NullValues)}
	sampled, err := d.sample(files, warn)
	if err != nil {
		return nil, err
	}
	stats, err := d.addWholeFiles(files, sampled, survey)
	if err != nil {
		return nil, err
	}
	if doubt := d.columns.Doubt(); doubt != "" && !d.selected {
		warn("%s", doubt)
	}
	if err := declare(stats, o.Dtypes.Type); err != nil {
		return nil, fmt.Errorf("dtypes=: %w", err)
	}
	inSample := map[string]*columnStats{}
	for i, s := range sampled {
		s.declared, inSample[s.name] = stats[i].declared, s
	}
	ofFirstFile := sampled[:len(d.first.names)]
	first := inference{Options: &o, delimiter: d.first.delimiter, warn: warn}
	first.consult(ofFirstFile)
	d.sampled = first.quiet().recordOf(ofFirstFile, columns)
	whole := first
	whole.consult(stats)
	if stats, err = formats.SelectFrom(stats, (*columnStats).columnName, columns); err != nil {
		return nil, err
	}
	fields, builders := make([]column.Field, len(stats)), make([]textvalue.Builder, len(stats))
	for i, s := range stats {
		spec, err := whole.widen(s, inSample[s.name], &first)
		if err != nil {
			return nil, err
		}
		fields[i], builders[i] = column.Field{Name: s.name, Type: spec.Type}, textvalue.NewBuilder(spec)
	}
	d.element = column.StructOf(fields, false)
	d.parsers.New = func() any { return &parser{dataset: d, builders: append([]textvalue.Builder{}, builders...)} }
	return d, nil
}

// recordOf returns the type of the chosen columns, or nil if the statistics do not settle it.
func (j *inference) recordOf(stats []*columnStats, columns []string) *column.Type {
	stats, err := formats.SelectFrom(stats, (*columnStats).columnName, columns)
	if err != nil {
		return nil
	}
	fields := make([]column.Field, len(stats))
	for i, s := range stats {
		spec, err := j.spec(s)
		if err != nil {
			return nil
		}
		fields[i] = column.Field{Name: s.name, Type: spec.Type}
	}
	return column.StructOf(fields, false)
}

// addWholeFiles returns the statistics of each column, from the sample and from the files that the survey observes.
func (d *dataset) addWholeFiles(files []storage.File, sampled []*columnStats, survey formats.Survey) (stats []*columnStats, _ error) {
	for _, s := range sampled {
		stats = append(stats, new(*s))
	}
	observations, err := survey(d)
	for i, found := range observations {
		var stored []storedStats
		if json.Unmarshal(found, &stored) != nil {
			continue
		}
		names := make([]string, len(stored))
		for k := range stored {
			names[k] = stored[k].Name
		}
		for k, s := range d.statsOf(files[i].Path, names, &stats) {
			s.merge(stored[k], files[i].Path)
		}
	}
	return stats, err
}

// statsOf returns the statistics of each of a file's columns, and adds those of new ones to all.
// It returns nil for a file that has nothing in common with the others, which fails in its turn.
func (d *dataset) statsOf(path string, names []string, all *[]*columnStats) (own []*columnStats) {
	if len(names) == 0 || d.columns.Add(path, names) != nil {
		return nil
	}
	*all = append(*all, newStats(d.columns.Names[len(*all):])...)
	for _, name := range names {
		own = append(own, (*all)[d.columns.Place(name)])
	}
	return own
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

// sample sets the first layout, and gathers statistics of the columns, of which the first file's come first.
func (d *dataset) sample(files []storage.File, warn func(string, ...any)) (stats []*columnStats, _ error) {
	var current *layout
	var own []*columnStats
	var path string
	var empty example
	var found bool
	begin := func(file storage.File, in *text.Input) (err error) {
		path = file.Path
		if current, err = d.readLayout(in, d.first); err != nil {
			return err
		}
		if d.first == nil && !current.header && d.Header == nil && d.Names == nil {
			warn("%s: the first row looks like values, so the columns are named column_0 and so on. "+
				"Pass header=False or a list of names if that is right, and header=True if not", file.Path)
		}
		if d.first, own = cmp.Or(d.first, current), d.statsOf(path, current.names, &stats); own == nil {
			own = newStats(current.names)
		}
		return nil
	}
	err := d.Sample(files, begin, func(p *text.Piece) bool {
		found = d.observePiece(p, current, own, path, &empty) || found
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

func (d *dataset) Type() *column.Type { return d.element }

// TypeInStates implements formats.Retyped.
func (d *dataset) TypeInStates() *column.Type { return cmp.Or(d.sampled, d.element) }

// Widened implements formats.Inferrer.
func (d *dataset) Widened() bool { return d.element != d.sampled }

// newTable matches a file's columns to those of the element.
func (d *dataset) newTable(l *layout) (*table, error) {
	if err := d.columns.CheckOverlap(l.names); err != nil {
		return nil, err
	}
	t, places := &table{layout: l, targets: slices.Repeat([]int{-1}, len(l.names))}, make(map[string]int, len(l.names))
	for i, name := range l.names {
		places[name] = i
	}
	for i, f := range d.element.Fields {
		if place, ok := places[f.Name]; ok {
			t.targets[place] = i
		} else {
			t.absent = append(t.absent, i)
		}
	}
	if extra := slices.Index(t.targets, -1); extra >= 0 && !d.selected {
		return nil, formats.Misfit{Err: fmt.Errorf("the file has the column %q, which is not in the files that the columns "+
			"were taken from. Pass columns= to leave it out", l.names[extra])}
	}
	return t, nil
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
	return d.newTable(l)
}

func (d *dataset) decode(piece *text.Piece, t *table, provesQuoting func() (bool, error), out formats.Sink) {
	p := d.parsers.Get().(*parser)
	p.prepare(piece, t)
	p.provesQuoting = provesQuoting
	p.decode(out)
	d.parsers.Put(p)
}

type noRows struct{}

func (noRows) Next() (formats.Block, error) { return nil, io.EOF }
func (noRows) Close()                       {}
