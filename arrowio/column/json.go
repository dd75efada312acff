package column

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/mem"
)

var jsonType = intern(Type{Kind: String, JSON: true})

// JSON returns the type of values that share no other: each row is the text of one JSON value.
// It is written as Python writes it, so a float may be NaN or Infinity.
func JSON() *Type { return jsonType }

// DeclareJSON ends the advice of a step that needs columns, and was given JSON.
const DeclareJSON = "declare the entries in the output_signature= of the function that returns them, or in the " +
	`reader's dtypes=, as in [{"label": hr.TensorSpec((), "int64")}]`

// JSON has no bytes, so they are {"headrace.kind": "bytes", "data": their base64}.
const jsonTag = "headrace.kind"

// hasJSONForm reports whether Convert can turn values of type t into JSON and back.
func (t *Type) hasJSONForm() bool {
	switch t.Kind {
	case List:
		return t.Elem.hasJSONForm()
	case Struct:
		return !t.Tuple && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.hasJSONForm() })
	}
	return t.Kind.Numeric() || t.Kind == String || t.Kind == Bytes
}

func convertToJSON(a *mem.Account, c *Column) Column {
	texts := make([][]byte, c.Len)
	for row := range texts {
		texts[row] = appendJSON(nil, c, row)
	}
	out := FromStrings(a, String, texts)
	out.Type, out.Valid = jsonType, c.Valid.Retain()
	return out
}

func appendJSON(text []byte, c *Column, row int) []byte {
	switch t := c.Type; {
	case c.IsNull(row):
		return append(text, "null"...)
	case t.JSON:
		return append(text, c.BytesAt(row)...)
	case t.Kind == String:
		return appendQuoted(text, string(c.BytesAt(row)))
	case t.Kind == Bytes:
		return fmt.Appendf(text, `{%q:"bytes","data":%q}`, jsonTag, base64.StdEncoding.EncodeToString(c.BytesAt(row)))
	case t.Kind == List:
		text = append(text, '[')
		from, to := c.Span(row, row+1)
		for item := from; item < to; item++ {
			text = append(appendJSON(text, &c.Children[0], item), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']')
	case t.Kind == Struct:
		text = append(text, '{')
		for i, f := range t.Fields {
			text = append(appendJSON(append(appendQuoted(text, f.Name), ':'), &c.Children[i], row), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	}
	return append(text, jsonOfNumber(c.numberAt(row), c.Type.Kind)...)
}

func appendQuoted(text []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // A string always has a form.
	return append(text, quoted...)
}

func jsonOfNumber(n number, k Kind) string {
	switch {
	case k == Bool:
		return strconv.FormatBool(n.magnitude != 0)
	case k.Integer():
		return n.String()
	case math.IsNaN(n.float):
		return "NaN"
	case math.IsInf(n.float, 0):
		return strings.TrimPrefix(fmt.Sprint(n.float), "+") + "inity"
	}
	return strconv.FormatFloat(n.float, 'e', -1, 64) // The exponent keeps a whole number a float.
}

func convertFromJSON(a *mem.Account, c *Column, t *Type) (Column, error) {
	b := newJSONBuilder(t)
	for row := range c.Len {
		text := c.BytesAt(row)
		if c.IsNull(row) {
			text = nil
		}
		if !b.add(text) {
			return Column{}, &RowError{Row: row, Reason: fmt.Sprintf("holds %.200s, where %s is expected", text, t)}
		}
	}
	return b.finish(a), nil
}

// A jsonBuilder gathers JSON values as a column. It is the slow way, for the odd result of a function
// that does not have the type of the others.
type jsonBuilder struct {
	t        *Type
	valid    []byte
	data     []byte
	offsets  []int64
	children []*jsonBuilder
}

func newJSONBuilder(t *Type) *jsonBuilder {
	b := &jsonBuilder{t: t, offsets: []int64{0}}
	if t.Kind == List {
		b.children = append(b.children, newJSONBuilder(t.Elem))
	}
	for _, f := range t.Fields {
		b.children = append(b.children, newJSONBuilder(f.Type))
	}
	return b
}

// add appends a value, which is null if text is empty, and reports whether it fits whole.
func (b *jsonBuilder) add(text []byte) (fits bool) {
	valid := byte(1)
	if len(text) == 0 || string(text) == "null" {
		text, valid = []byte("null"), 0
	}
	b.valid = append(b.valid, valid)
	switch b.t.Kind {
	case Struct:
		return b.addEntries(text)
	case List:
		var items []json.RawMessage
		fits = json.Unmarshal(text, &items) == nil &&
			!slices.ContainsFunc(items, func(item json.RawMessage) bool { return !b.children[0].add(item) })
		b.offsets = append(b.offsets, int64(len(b.children[0].valid)))
	case String, Bytes:
		fits = b.addText(text)
		b.offsets = append(b.offsets, int64(len(b.data)))
	default:
		var bits uint64
		bits, fits = bitsOfJSON(string(text), b.t.Kind)
		b.data = append(b.data, binary.LittleEndian.AppendUint64(nil, bits)[:b.t.Kind.Width()]...)
	}
	return fits
}

func (b *jsonBuilder) addEntries(text []byte) bool {
	var entries map[string]json.RawMessage
	if json.Unmarshal(text, &entries) != nil {
		return false
	}
	for i, f := range b.t.Fields {
		if !b.children[i].add(entries[f.Name]) {
			return false
		}
		delete(entries, f.Name)
	}
	return len(entries) == 0
}

func (b *jsonBuilder) addText(text []byte) bool {
	var err error
	switch {
	case b.t.JSON:
	case b.t.Kind == String:
		var s string
		err, text = json.Unmarshal(text, &s), nil
		b.data = append(b.data, s...)
	default:
		var tagged map[string]string
		if json.Unmarshal(text, &tagged) != nil ||
			tagged != nil && !maps.Equal(tagged, map[string]string{jsonTag: "bytes", "data": tagged["data"]}) {
			return false
		}
		text, err = base64.StdEncoding.DecodeString(tagged["data"])
	}
	b.data = append(b.data, text...)
	return err == nil
}

// bitsOfJSON reads a number or a boolean as kind k. A float32 may round, as the column's others did.
func bitsOfJSON(text string, k Kind) (bits uint64, fits bool) {
	switch {
	case text == "null" || k == Bool && text == "false":
		return 0, true
	case k == Bool:
		return 1, text == "true"
	}
	digits, negative := strings.CutPrefix(text, "-")
	magnitude, err := strconv.ParseUint(digits, 10, 64)
	n := wholeNumber(negative && magnitude > 0, magnitude)
	if err != nil {
		var float float64
		if k == Float32 {
			float, err = strconv.ParseFloat(text, 32)
		} else {
			float, err = strconv.ParseFloat(text, 64)
		}
		n = floatNumber(float)
	}
	return n.bits(k), err == nil && numberOf(n.bits(k), k).equal(n)
}

func (b *jsonBuilder) finish(a *mem.Account) Column {
	c := Column{Type: b.t, Len: len(b.valid)}
	if slices.Contains(b.valid, 0) {
		c.Valid = mem.Copy(a, b.valid)
	}
	if b.t.Kind <= Bytes {
		c.Data = mem.Copy(a, b.data)
	}
	if b.t.Kind.Width() == 0 && b.t.Kind != Struct {
		c.Offsets = mem.Copy(a, b.offsets)
	}
	for _, child := range b.children {
		c.Children = append(c.Children, child.finish(a))
	}
	return c
}

func (c *Column) numberAt(row int) number {
	var word [8]byte
	width := c.Type.Kind.Width()
	copy(word[:width], c.Data.Bytes[row*width:])
	return numberOf(binary.LittleEndian.Uint64(word[:]), c.Type.Kind)
}
