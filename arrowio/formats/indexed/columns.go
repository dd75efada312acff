package indexed

import (
	"errors"
	"fmt"
	"math"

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

// commonType gives the table every column of any file. A column is null in the files that lack it.
func (c *Catalog) commonType(files []storage.File) (*column.Type, error) {
	var fields []column.Field
	var unrelated error
	places, fewest := map[string]int{}, math.MaxInt
	for i, e := range c.entries {
		if e.Fields == nil {
			continue
		}
		names := e.Names
		for _, f := range e.Fields {
			if e.Names == nil {
				names = append(names, f.Name)
			}
			place, known := places[f.Name]
			switch {
			case !known:
				places[f.Name], fields = len(fields), append(fields, f)
			case fields[place].Type == nil:
				fields[place].Type = f.Type
			case f.Type != nil:
				so := fields[place].Type
				if fields[place].Type = column.WidenFiles(so, f.Type); fields[place].Type == nil {
					return nil, formats.InFile(files[i].Path, fmt.Errorf("its column %q is %s, and in earlier files it is %s. "+
						"Choose columns that the files agree on with columns=, or read them apart", f.Name, f.Type, so))
				}
			}
		}
		if err := c.Columns.Add(files[i].Path, names); err != nil && unrelated == nil {
			unrelated = formats.InFile(files[i].Path, err)
		}
		c.entries[i].Names, fewest = nil, min(fewest, len(e.Fields))
	}
	if unrelated != nil && fewest < len(fields) {
		return nil, unrelated
	}
	for i := range fields {
		if fields[i].Type == nil {
			fields[i].Type = column.Scalar(column.String)
		}
	}
	return column.StructOf(fields, false), nil
}
