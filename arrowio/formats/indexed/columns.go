package indexed

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

// An ArgumentError is an error in the arguments that a file is read with. It is never taken for damage.
type ArgumentError struct{ error }

// ArgumentErrorf returns an ArgumentError.
func ArgumentErrorf(format string, args ...any) error {
	return ArgumentError{fmt.Errorf(format, args...)}
}

// Select is formats.Select, with an ArgumentError for its error.
func Select(names, wanted []string) ([]int, error) {
	places, err := formats.Select(names, wanted)
	if err != nil {
		return nil, ArgumentError{err}
	}
	return places, nil
}

// Open inspects each file and returns their catalog. An error from read damages only its own file,
// unless it is an ArgumentError.
func Open(files []storage.File, limit int, read func(*storage.File, *storage.Reader) (Entry, error)) (*Catalog, error) {
	if err := storage.Limit(limit).Check(); err != nil {
		return nil, err
	}
	entries := make([]Entry, len(files))
	errs, err := formats.Inspect(files, func(i int, reader *storage.Reader) (err error) {
		reader.Limit = storage.Limit(limit)
		entries[i], err = read(&files[i], reader)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, err := range errs {
		if errors.As(err, new(ArgumentError)) {
			return nil, fmt.Errorf("%s: %w", files[i].Path, err)
		}
		entries[i].Damage = err
	}
	return newCatalog(files, entries, limit)
}

func commonType(files []storage.File, entries []Entry) (*column.Type, error) {
	first := slices.IndexFunc(entries, func(e Entry) bool { return e.Fields != nil })
	fields, places := slices.Clone(entries[first].Fields), map[string]int{}
	for i, f := range fields {
		places[f.Name] = i
	}
	for i, e := range entries {
		differs := func(format string, args ...any) error {
			return formats.FileError{Err: fmt.Errorf("%s: %s. Choose columns that the files agree on with columns=, or read them apart",
				files[i].Path, fmt.Sprintf(format, args...))}
		}
		for _, f := range e.Fields {
			place, known := places[f.Name]
			if !known {
				return nil, differs("it has the column %q, which %s lacks", f.Name, files[first].Name)
			}
			switch so := fields[place].Type; {
			case so == nil:
				fields[place].Type = f.Type
			case f.Type != nil:
				if fields[place].Type = column.Widen(so, f.Type); fields[place].Type == nil {
					return nil, differs("its column %q is %s, and in earlier files it is %s", f.Name, f.Type, so)
				}
			}
		}
		if e.Fields != nil && len(e.Fields) < len(fields) {
			lacks := func(f column.Field) bool {
				return !slices.ContainsFunc(e.Fields, func(own column.Field) bool { return own.Name == f.Name })
			}
			return nil, differs("it lacks the column %q of %s", fields[slices.IndexFunc(fields, lacks)].Name, files[first].Name)
		}
	}
	for i := range fields {
		if fields[i].Type == nil {
			fields[i].Type = column.Scalar(column.String)
		}
	}
	return column.StructOf(fields, false), nil
}
