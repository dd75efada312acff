package ipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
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
	if m.kind != schemaMessage {
		return nil, errMetadata
	}
	s, err := parseSchema(m.header, DefaultDepth)
	return s.fields, err
}

type schema struct {
	fields       []arrow.Field
	dictionaries []int           // The id of each dictionary, with a field before its children.
	key          strings.Builder // Equal for schemas whose arrays are read alike.

	// FlatBuffers can refer to one table many times, so a small message could be a vast schema.
	budget, maxDepth int
}

func parseSchema(t *table, maxDepth int) (s *schema, err error) {
	s = &schema{maxDepth: maxDepth}
	if t == nil {
		return s, errMetadata
	} else if t.short(0, 0) != 0 {
		return s, errors.New("its numbers are big-endian. Read it with pyarrow, which converts them, and write it again")
	}
	s.budget = 1<<16 + 16*len(t.Bytes)
	s.fields, err = s.parseFields(t.tables(1), 1)
	return s, err
}

func (s *schema) parseFields(tables []*table, depth int) (fields []arrow.Field, err error) {
	if len(tables) > 0 && depth > s.maxDepth {
		return nil, fmt.Errorf("its types are nested more than %d deep. If that is right, raise max_depth", s.maxDepth)
	}
	fields = make([]arrow.Field, len(tables))
	for i, t := range tables {
		if fields[i], err = s.parseField(t, depth); err != nil && depth == 1 {
			return nil, fmt.Errorf("in %.200q, %w", fields[i].Name, err)
		} else if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (s *schema) parseField(t *table, depth int) (arrow.Field, error) {
	f := arrow.Field{Name: t.text(0), Nullable: t.byte(1) != 0}
	var keys, values []string
	for _, pair := range t.tables(6) {
		key, value := pair.text(0), pair.text(1)
		if s.budget -= 16 + len(key) + len(value); s.budget < 0 {
			return f, errMetadata
		}
		keys, values = append(keys, key), append(values, value)
	}
	f.Metadata = arrow.NewMetadata(keys, values)
	encoding, index := t.table(4), ""
	if encoding != nil {
		if s.dictionaries, index = append(s.dictionaries, encoding.long(0)), "i"; encoding.table(1) != nil {
			index = integerFormat(encoding.table(1))
		}
	}
	tables := t.tables(5)
	format := formatOf(t.byte(2), t.table(3), len(tables))
	if s.budget -= 64 + len(f.Name) + len(format); s.budget < 0 {
		return f, errMetadata
	}
	fmt.Fprintf(&s.key, "%q %q %q %q %q %d;", f.Name, format, index, keys, values, len(tables))
	children, err := s.parseFields(tables, depth+1)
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

// plainFormats are the members of Schema.fbs's union Type that have no parameters.
var plainFormats = map[uint8]string{1: "n", 4: "z", 5: "u", 6: "b", 12: "+l", 13: "+s", 17: "+m", 19: "Z", 20: "U",
	21: "+L", 22: "+r", 23: "vz", 24: "vu", 25: "+vl", 26: "+vL"}

// formatOf spells a type as the C Data Interface does, so that one parser serves both.
func formatOf(kind uint8, t *table, children int) string {
	if format, ok := plainFormats[kind]; ok {
		return format
	}
	unit := func(letters string, usual int16) string { return letters[t.short(0, usual):][:1] }
	switch {
	case t == nil:
	case kind == 2:
		return integerFormat(t)
	case kind == 3:
		return unit("efg", 0)
	case kind == 7:
		return fmt.Sprintf("d:%d,%d,%d", t.int(0, 0), t.int(1, 0), t.int(2, 128))
	case kind == 8:
		return "td" + unit("Dm", 1)
	case kind == 9:
		return "tt" + unit("smun", 1)
	case kind == 10:
		return "ts" + unit("smun", 0) + ":" + t.text(1)
	case kind == 11:
		return "ti" + unit("MDn", 0)
	case kind == 14:
		return "+u" + unit("sd", 0) + ":" + unionCodes(t.vector(1, 4), children)
	case kind == 15:
		return fmt.Sprintf("w:%d", t.int(0, 0))
	case kind == 16:
		return fmt.Sprintf("+w:%d", t.int(0, 0))
	case kind == 18:
		return "tD" + unit("smun", 1)
	}
	return fmt.Sprintf("number %d", kind)
}

func integerFormat(t *table) string {
	bits := t.int(0, 0)
	letter, ok := map[int]string{8: "c", 16: "s", 32: "i", 64: "l"}[bits]
	if !ok {
		return fmt.Sprintf("int%d", bits)
	} else if t.byte(1) == 0 {
		return strings.ToUpper(letter)
	}
	return letter
}

func unionCodes(given []byte, children int) string {
	codes := make([]string, children)
	for i := range codes {
		if codes[i] = fmt.Sprint(i); given != nil {
			codes[i] = fmt.Sprint(int32(binary.LittleEndian.Uint32(given[4*i:])))
		}
	}
	return strings.Join(codes, ",")
}

// columns is a schema with the choice of its columns.
type columns struct {
	all, chosen *fromarrow.Layout
	places      []int
	ids         map[*fromarrow.Layout]int // Of each dictionary.
	values      map[int]*fromarrow.Layout // What the batches of each dictionary hold.
}

func (s *schema) choose(wanted []string) (*columns, error) {
	all, err := fromarrow.LayoutOf(arrow.Field{Type: arrow.StructOf(s.fields...)})
	if err != nil {
		return nil, err
	}
	c := &columns{all: all, ids: map[*fromarrow.Layout]int{}, values: map[int]*fromarrow.Layout{}}
	if c.places, err = indexed.Select(all.Names(), wanted); err != nil {
		return nil, err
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
