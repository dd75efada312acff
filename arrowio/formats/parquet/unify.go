package parquet

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
)

// columnsOf lists the names that any of the files has: its columns, then its folders' keys.
func columnsOf(files []*fileEntry) (fields []column.Field) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name], fields = true, append(fields, column.Field{Name: name})
		}
	}
	for _, f := range firstOfEachSchema(files) {
		for _, n := range f.schema.columns {
			add(n.name)
		}
	}
	for _, f := range files {
		for _, key := range f.keys {
			add(key)
		}
	}
	return fields
}

func firstOfEachSchema(files []*fileEntry) (firsts []*fileEntry) {
	seen := map[*schema]bool{}
	for _, f := range files {
		if !seen[f.schema] {
			seen[f.schema], firsts = true, append(firsts, f)
		}
	}
	return firsts
}

// unionOf gathers the columns that the files store, up to one that has nothing in common with those before it.
func unionOf(files []*fileEntry) (union formats.ColumnUnion, _ error) {
	for _, f := range files {
		names := make([]string, len(f.schema.columns))
		for i, n := range f.schema.columns {
			names[i] = n.name
		}
		if err := union.Add(f.path, names); err != nil {
			return union, formats.InFile(f.path, err)
		}
	}
	return union, nil
}

func isMissingFromAny(files []*fileEntry, name string) bool {
	return slices.ContainsFunc(files, func(f *fileEntry) bool { return f.schema.column(name) == nil && !slices.Contains(f.keys, name) })
}

// Doubt returns a warning if a column seems to have been renamed between files, and otherwise "".
func (f *Format) Doubt() string {
	union, _ := unionOf(firstOfEachSchema(f.typed))
	return union.Doubt()
}

// unify returns the type in which every file can give the named columns, or all if names is nil.
// A column is null in the files that lack it.
func unify(files []*fileEntry, names []string) (*column.Type, error) {
	fields, err := formats.SelectFrom(columnsOf(files), func(f column.Field) string { return f.Name }, names)
	if err != nil {
		return nil, err
	}
	firsts := firstOfEachSchema(files)
	if _, err := unionOf(firsts); err != nil && slices.ContainsFunc(fields, func(f column.Field) bool { return isMissingFromAny(files, f.Name) }) {
		return nil, err
	}
	for i := range fields {
		if fields[i].Type, err = unifyColumn(files, firsts, fields[i].Name); err != nil {
			return nil, formats.FileError{Err: err}
		}
	}
	return column.StructOf(fields, false), nil
}

// A version is one file's idea of a column.
type version struct {
	path string
	typ  *column.Type
	node *node
}

func unifyColumn(files, firsts []*fileEntry, name string) (*column.Type, error) {
	var versions, allNull []version
	for _, f := range firsts {
		if n := f.schema.column(name); n == nil {
			continue
		} else if slices.ContainsFunc(n.leaves(nil), func(l *leaf) bool { return l.untyped }) {
			allNull = append(allNull, version{f.path, n.restoredType(), n})
		} else {
			versions = append(versions, version{f.path, n.restoredType(), nil})
		}
	}
	// A file with only nulls in some part of the column takes that part's type from the others.
	if versions = append(versions, allNull...); len(versions) == 0 {
		return keyType(name, files), nil
	}
	inFolder := func(f *fileEntry) bool { return slices.Contains(f.keys, name) && f.schema.column(name) == nil }
	if len(versions) < len(firsts) && slices.ContainsFunc(files, inFolder) {
		versions = append(versions, version{"the folders' names", keyType(name, files), nil})
	}
	t := versions[0].typ
	for _, v := range versions[1:] {
		if v.node != nil {
			v.typ = v.node.completed(v.typ, t)
		}
		wider := column.WidenFiles(t, v.typ)
		if wider == nil {
			return nil, fmt.Errorf("column %q is %s in %s, but %s in %s. Write them with one type, or leave it out of columns=",
				name, versions[0].typ, versions[0].path, v.typ, v.path)
		}
		t = wider
	}
	return t, nil
}

// completed returns n's type t with each untyped part taken from other.
func (n *node) completed(t, other *column.Type) *column.Type {
	switch {
	case n.leaf != nil && n.leaf.untyped:
		return other
	case t.Kind != other.Kind || t.Kind != n.typ.Kind:
	case t.Kind == column.List:
		return column.ListOf(n.children[0].completed(t.Elem, other.Elem))
	case t.Kind == column.Struct:
		fields := slices.Clone(t.Fields)
		for i, f := range fields {
			if j := other.FieldIndex(f.Name); j >= 0 {
				fields[i].Type = n.children[i].completed(f.Type, other.Fields[j].Type)
			}
		}
		return column.StructOf(fields, false)
	}
	return t
}
