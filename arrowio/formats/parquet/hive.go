package parquet

import (
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// A partition has the value of each key=value folder that a file is in. A null has no entry.
type partition map[string]string

// fixedFolder returns the part of a pattern that comes before any wildcard, with a final slash.
func fixedFolder(pattern string) string {
	pattern = strings.TrimPrefix(pattern, "file://")
	if i := strings.IndexAny(pattern, "*?[{"); i >= 0 {
		pattern = pattern[:strings.LastIndex(pattern[:i], "/")+1]
	}
	if absolute, err := filepath.Abs(pattern); err == nil && !strings.Contains(pattern, "://") {
		pattern = absolute
	}
	return strings.TrimSuffix(pattern, "/") + "/"
}

// partitionOf reads the folders beneath the one that the user named, or beneath the one that all the
// files share if that is higher. A folder such as lr=0.1 further up says nothing about the data.
func partitionOf(file storage.File, roots map[string]bool) (p partition, keys []string) {
	relative := file.Name
	for i := len(file.Path) - len(file.Name) - 1; i >= 0; i-- {
		if file.Path[i] == '/' && roots[file.Path[:i+1]] {
			relative = file.Path[i+1:]
		}
	}
	folders := strings.Split(relative, "/")
	for _, folder := range folders[:len(folders)-1] {
		key, value, found := strings.Cut(folder, "=")
		if !found || key == "" {
			continue
		}
		if keys = append(keys, unescape(key)); p == nil {
			p = partition{}
		}
		if value != hiveNull {
			p[unescape(key)] = unescape(value)
		}
	}
	return p, keys
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// keyType is int64 if every value is a whole number that would be written the same way again, and
// otherwise string, so that an id such as 007 keeps its zeros.
func keyType(key string, files []*fileEntry) *column.Type {
	if slices.ContainsFunc(files, func(f *fileEntry) bool {
		value, given := f.partition[key]
		n, _ := strconv.ParseInt(value, 10, 64)
		return given && strconv.FormatInt(n, 10) != value
	}) {
		return column.Scalar(column.String)
	}
	return column.Scalar(column.Int64)
}

// column returns n rows of a key's value.
func (p partition) column(a *mem.Account, key column.Field, n int) column.Column {
	value, given := p[key.Name]
	if !given {
		return column.Nulls(a, key.Type, n)
	} else if key.Type.Kind == column.String {
		return column.FromStrings(a, column.String, slices.Repeat([]string{value}, n))
	}
	number, _ := strconv.ParseInt(value, 10, 64)
	out := column.Make(a, column.Scalar(column.Int64), n)
	fill(mem.View[int64](out.Data), number)
	return out
}
