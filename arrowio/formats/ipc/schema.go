package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc/flatbuf"
)

// DefaultDepth is max_depth where none is given.
const DefaultDepth = 64

// Fields parses a schema message with its prefix, as Parquet's ARROW:schema holds one.
func Fields(message []byte) (fields []arrow.Field, err error) {
	defer recoverMalformed(&err)
	metadata, err := readMetadata(bytes.NewReader(message), len(message))
	if err != nil {
		return nil, errMetadata
	}
	m := parseMessage(metadata)
	if m.kind != flatbuf.MessageHeaderSchema {
		return nil, errMetadata
	}
	s, err := parseSchema(as[flatbuf.Schema](m.header), DefaultDepth)
	return s.fields, err
}

type schema struct {
	fields       []arrow.Field
	dictionaries []int           // The id of each dictionary, with a field before its children.
	key          strings.Builder // Equal for schemas whose arrays are read alike.

	// FlatBuffers can refer to one table many times, so a small message could be a vast schema.
	budget, maxDepth int
}

func parseSchema(t *flatbuf.Schema, maxDepth int) (s *schema, err error) {
	s = &schema{maxDepth: maxDepth}
	if t == nil {
		return s, errMetadata
	} else if t.Endianness() != flatbuf.EndiannessLittle {
		return s, errors.New("its numbers are big-endian. Read it with pyarrow, which converts them, and write it again")
	}
	s.budget = 1<<16 + 16*len(t.Table().Bytes)
	s.fields, err = s.parseFields(checkedLen(t.Table(), t.FieldsLength(), 4), t.Fields, 1)
	return s, err
}

func (s *schema) parseFields(count int, get func(*flatbuf.Field, int) bool, depth int) (fields []arrow.Field, err error) {
	if count > 0 && depth > s.maxDepth {
		return nil, fmt.Errorf("its types are nested more than %d deep. If that is right, raise max_depth", s.maxDepth)
	}
	fields = make([]arrow.Field, count)
	var stored flatbuf.Field
	for i := range fields {
		get(&stored, i)
		if fields[i], err = s.parseField(&stored, depth); err != nil && depth == 1 {
			return nil, fmt.Errorf("in %.200q, %w", fields[i].Name, err)
		} else if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (s *schema) parseField(t *flatbuf.Field, depth int) (arrow.Field, error) {
	f := arrow.Field{Name: string(t.Name()), Nullable: t.Nullable()}
	var keys, values []string
	for i := range checkedLen(t.Table(), t.CustomMetadataLength(), 4) {
		var pair flatbuf.KeyValue
		t.CustomMetadata(&pair, i)
		key, value := string(pair.Key()), string(pair.Value())
		if s.budget -= 16 + len(key) + len(value); s.budget < 0 {
			return f, errMetadata
		}
		keys, values = append(keys, key), append(values, value)
	}
	f.Metadata = arrow.NewMetadata(keys, values)
	encoding, index := t.Dictionary(nil), ""
	if encoding != nil {
		if s.dictionaries, index = append(s.dictionaries, int(encoding.Id())), "i"; encoding.IndexType(nil) != nil {
			index = integerFormat(encoding.IndexType(nil))
		}
	}
	count := checkedLen(t.Table(), t.ChildrenLength(), 4)
	format := formatOf(t, count)
	if s.budget -= 64 + len(f.Name) + len(format); s.budget < 0 {
		return f, errMetadata
	}
	fmt.Fprintf(&s.key, "%q %q %q %q %q %d;", f.Name, format, index, keys, values, count)
	children, err := s.parseFields(count, t.Children, depth+1)
	if err == nil {
		f.Type, err = fromarrow.ParseFormat(format, children)
	}
	if err == nil && encoding != nil {
		encoded := &arrow.DictionaryType{ValueType: f.Type}
		encoded.IndexType, err = fromarrow.ParseFormat(index, nil)
		f.Type = encoded
	}
	return f, err
}

// columns is a schema with the choice of its columns.
type columns struct {
	all, chosen *fromarrow.Layout
	places      []int
	ids         map[*fromarrow.Layout]int // Of each dictionary.
	values      map[int]*fromarrow.Layout // What the batches of each dictionary hold.
}

// choose picks those of the wanted columns that the schema has, or all if wanted is nil.
func (s *schema) choose(wanted []string) (*columns, error) {
	all, err := fromarrow.LayoutOf(arrow.Field{Type: arrow.StructOf(s.fields...)})
	if err != nil {
		return nil, err
	}
	c := &columns{all: all, ids: map[*fromarrow.Layout]int{}, values: map[int]*fromarrow.Layout{}}
	names := all.Names()
	own := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !slices.Contains(names, name) })
	if len(own) > 0 || len(wanted) == 0 {
		if c.places, err = indexed.Select(names, own); err != nil {
			return nil, err
		}
	}
	c.chosen = all.Select(c.places)
	return c, c.number(all, s.dictionaries)
}

func (c *columns) number(l *fromarrow.Layout, ids []int) error {
	if l.IsDictionary() {
		id := ids[len(c.ids)]
		if other := c.values[id]; other != nil && !other.Alike(l.Children[0]) {
			return formats.Damaged("two columns of different types share the dictionary %d", id)
		}
		c.ids[l], c.values[id] = id, l.Children[0]
	}
	for _, child := range l.Children {
		if err := c.number(child, ids); err != nil {
			return err
		}
	}
	return nil
}
