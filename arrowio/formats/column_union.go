package formats

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
)

// A ColumnUnion gathers the names of the columns that any of some files has. A column is null in the files that
// lack it, but a file that shares none with those before it is of another table.
type ColumnUnion struct {
	Names []string // In the order in which they first appear.

	places    map[string]int
	firstPath string
	inFirst   int // How many of the names are the first file's.
	doubt     string
}

// Place returns where a name is among Names, or -1.
func (u *ColumnUnion) Place(name string) int {
	if place, known := u.places[name]; known {
		return place
	}
	return -1
}

// CheckOverlap returns an error, which does not name the file, unless one of a file's columns is known.
func (u *ColumnUnion) CheckOverlap(names []string) error {
	if len(u.Names) == 0 || slices.ContainsFunc(names, func(name string) bool { return u.Place(name) >= 0 }) {
		return nil
	}
	return fmt.Errorf("the file has no column in common with %s: its columns are %s, and the other's are %s. Read them apart",
		u.firstPath, column.QuoteNames(names), column.QuoteNames(u.Names[:u.inFirst]))
}

// Add takes in a file's columns, unless CheckOverlap fails.
func (u *ColumnUnion) Add(path string, names []string) error {
	if err := u.CheckOverlap(names); err != nil {
		return err
	}
	before := len(u.Names)
	if before == 0 {
		u.places, u.firstPath, u.inFirst = map[string]int{}, path, len(names)
	}
	for _, name := range names {
		if u.Place(name) < 0 {
			u.places[name], u.Names = len(u.Names), append(u.Names, name)
		}
	}
	if u.doubt != "" || before == 0 || len(u.Names) == before {
		return nil
	}
	if lost := slices.IndexFunc(u.Names[:u.inFirst], func(name string) bool { return !slices.Contains(names, name) }); lost >= 0 {
		u.doubt = fmt.Sprintf("%s has the new column %q and lacks %q, so each is null in some files. If one column has been renamed, "+
			"read the files apart. Otherwise, name the columns in columns=", path, u.Names[before], u.Names[lost])
	}
	return nil
}

// Doubt returns a warning if a column seems to have been renamed, and otherwise "".
func (u *ColumnUnion) Doubt() string { return u.doubt }
