package webdataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/storage"
)

// A shard that write_webdataset made begins with a global PAX header, whose comment is commentPrefix and then
// the notation of the samples' type. Other programs pass over it. Each column's member follows from its name and
// its type alone, so MemberOf must never change.
const commentPrefix = "headrace-1:"

// EmptyExtension is that of the one member of a sample whose columns are all null, which would otherwise vanish.
const EmptyExtension = "__empty__"

// An Encoding is how a member holds a value.
type Encoding uint8

// The encodings.
const (
	AsIs Encoding = iota + 1 // The bytes, the UTF-8 of a string, or the text of a JSON value.
	AsJSON
	AsNumPy
)

// A Member says how one column is stored.
type Member struct {
	Extension string
	Encoding  Encoding
}

// MemberOf gives a column the extension by which the webdataset package decodes it, unless its name ends with that.
func MemberOf(f column.Field) (Member, error) {
	extension, t := strings.ToLower(f.Name), f.Type
	if extension == "" || extension[0] == '.' || extension == EmptyExtension || extension == KeyColumn || !utf8.ValidString(f.Name) ||
		strings.ContainsAny(extension, `/\;`) || strings.ContainsFunc(extension, unicode.IsControl) {
		return Member{}, fmt.Errorf("the name of the column %q cannot be a file's extension. Rename it", f.Name)
	}
	ending := func(encoding Encoding, usual string, others ...string) (Member, error) {
		for _, last := range append(others, usual) {
			if strings.HasSuffix("."+extension, "."+last) {
				return Member{extension, encoding}, nil
			}
		}
		return Member{extension + "." + usual, encoding}, nil
	}
	switch {
	case t.Kind == column.Bytes:
		return Member{extension, AsIs}, nil
	case t.JSON:
		return ending(AsIs, "json")
	case t.Kind == column.String:
		return ending(AsIs, "txt", "json")
	case t.Kind.Integer():
		return ending(AsJSON, "cls", "json")
	case t.Unit != "", t.Kind == column.Tensor && npy.DTypeOf(t.Elem) != "":
		return ending(AsNumPy, "npy")
	case column.Widen(column.JSON(), t) != nil:
		return ending(AsJSON, "json")
	}
	return Member{}, fmt.Errorf("the column %q is %s, which neither JSON nor a .npy file can hold. Give each array a column of its own, "+
		"or use write_parquet, which stores every type", f.Name, t)
}

// Comment returns what the global header of a shard says of its samples.
func Comment(record *column.Type) (string, error) {
	notation, err := json.Marshal(record)
	if len(notation) > maxExtended/2 {
		return "", errors.New("there are too many columns for a shard to list. Use write_parquet")
	}
	return commentPrefix + string(notation), err
}

// writtenType returns the type in the comment of the first shard that can be read, or nil if it has none.
func writtenType(files []storage.File, limit storage.Limit) (record *column.Type, _ error) {
	for _, file := range files {
		var global []byte
		err := visit(file, limit, func(c *cursor) bool {
			global = c.global
			return false
		})
		if storage.IsOutage(err) {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		} else if err != nil {
			continue
		}
		_, notation, found := bytes.Cut(global, []byte(" comment="+commentPrefix))
		if !found {
			return nil, nil
		}
		notation, _, _ = bytes.Cut(notation, []byte("\n"))
		if record, err = column.ParseType(notation); err != nil || record.Kind != column.Struct {
			return nil, fmt.Errorf("%s: the list of its columns is damaged. Copy or write the shard again", file.Path)
		}
		return record, nil
	}
	return nil, nil
}
