package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// decodeArguments fills an op from a step's arguments. A field with the tag `plan:"required"` must
// be given, and not as null, so that its zero value never stands in for a forgotten one.
func decodeArguments(arguments map[string]json.RawMessage, op any) error {
	fields := fieldsOf(op)
	known := slices.Sorted(maps.Keys(fields))
	// The decoder alone would take a name in any case, and would not say which there are.
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no argument %q; it takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	text, err := json.Marshal(withWholeSizes(arguments))
	if err != nil {
		return err
	}
	if err := DecodeStrictly(text, op); err != nil {
		return err
	}
	for _, name := range known {
		field := fields[name]
		if value := arguments[name]; field.Tag.Get("plan") == "required" && (value == nil || string(value) == "null") {
			return fmt.Errorf("%s is missing; it must be %s", name, expected(field.Type))
		}
		if holdsNull(arguments[name], field.Type) {
			return fmt.Errorf("%s holds a null; each entry must be %s", name, expected(field.Type.Elem()))
		}
	}
	return nil
}

// withWholeSizes rounds down each count of bytes that is written as a float, such as 2e9 or half of some size.
func withWholeSizes(arguments map[string]json.RawMessage) map[string]json.RawMessage {
	whole := maps.Clone(arguments)
	for name, value := range arguments {
		if (strings.HasSuffix(name, "_bytes") || strings.HasSuffix(name, "_limit")) && bytes.ContainsAny(value, ".eE") {
			if size, err := strconv.ParseFloat(string(value), 64); err == nil && size >= 1 {
				whole[name] = strconv.AppendFloat(nil, math.Floor(size), 'f', 0, 64)
			}
		}
	}
	return whole
}

// fieldsOf returns an op's arguments by their names in a plan.
func fieldsOf(op any) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(op).Elem()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// holdsNull reports whether a list of numbers or strings has a null, which would be read as zero.
func holdsNull(list json.RawMessage, t reflect.Type) bool {
	if t.Kind() != reflect.Slice || !slices.Contains(plainKinds, t.Elem().Kind()) {
		return false
	}
	var entries []any
	return json.Unmarshal(list, &entries) == nil && slices.Contains(entries, nil)
}

var plainKinds = []reflect.Kind{reflect.Int, reflect.Int64, reflect.Float64, reflect.String}

// DecodeStrictly reads one JSON value, refuses unknown fields, and words its errors for users.
func DecodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	wrong := (*json.UnmarshalTypeError)(nil)
	switch {
	case errors.As(err, &wrong):
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("%s is %s; it must be %s", cmp.Or(field, "it"), found(wrong.Value), expected(wrong.Type))
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case decoder.More():
		return errors.New("more text follows the JSON")
	}
	return nil
}

// found words the JSON value of an UnmarshalTypeError.
func found(value string) string {
	if number, ok := strings.CutPrefix(value, "number "); ok {
		return number
	}
	switch value {
	case "array":
		return "a list"
	case "object":
		return "an object"
	}
	return "a " + value
}

func expected(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return expected(t.Elem())
	case reflect.Int <= kind && kind <= reflect.Int64:
		return fmt.Sprintf("a whole number that fits %d bits with its sign", t.Bits())
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		return fmt.Sprintf("a whole number, 0 or more, that fits %d bits", t.Bits())
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice || kind == reflect.Array:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	}
	return "a " + t.Kind().String()
}
