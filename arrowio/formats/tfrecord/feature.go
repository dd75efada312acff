package tfrecord

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"headrace/arrowio/column"
)

// A Feature says how to read one entry of an Example.
type Feature struct {
	Name string `json:"name"`
	// Dtype is int64, float32, bytes, or string for bytes that must be UTF-8.
	Dtype string `json:"dtype"`
	// Shape is that of a feature with a fixed length. Without one, the feature is one value.
	Shape []int `json:"shape,omitempty"`
	// VarLen makes the feature a list of any length, which is empty where the feature is absent.
	VarLen bool `json:"var_len,omitempty"`
	// Default stands in for an absent feature of fixed length. It is one value for every place, or
	// a list of them all, flat or nested. A float may also be "nan", "inf" or "-inf", and bytes are
	// text or {"base64": text}.
	Default json.RawMessage `json:"default,omitempty"`
}

// maxValues is the most values that a fixed shape may have.
const maxValues = 1 << 28

// A listKind is the number of the field that holds a list in a tf.train.Feature.
type listKind uint8

const (
	noList listKind = iota
	bytesList
	floatList
	int64List
)

func (k listKind) String() string { return [...]string{"", "bytes", "float32", "int64"}[k] }

type field struct {
	name     string
	typ      *column.Type
	elem     *column.Type
	list     listKind
	count    int      // The values in a row, or -1 for any number.
	fallback [][]byte // The default as a column stores it: one value, or count. Nil if there is none.
}

func (f *field) compile(spec Feature) error {
	switch spec.Dtype {
	case "int64":
		f.list, f.elem = int64List, column.Scalar(column.Int64)
	case "float32":
		f.list, f.elem = floatList, column.Scalar(column.Float32)
	case "bytes":
		f.list, f.elem = bytesList, column.Scalar(column.Bytes)
	case "string":
		f.list, f.elem = bytesList, column.Scalar(column.String)
	default:
		return fmt.Errorf("an Example cannot hold %q. Read it as int64, float32, bytes or string, and cast it afterwards", spec.Dtype)
	}
	hasDefault := len(spec.Default) > 0 && string(spec.Default) != "null"
	if f.name = spec.Name; spec.VarLen {
		if len(spec.Shape) > 0 || hasDefault {
			return errors.New("a feature of variable length has neither a shape nor a default. Leave them out")
		}
		f.typ, f.count = column.ListOf(f.elem), -1
		return nil
	}
	f.count = 1
	for _, d := range spec.Shape {
		if d < 1 || d > maxValues/f.count {
			return fmt.Errorf("the shape %v must hold 1 to %d values. Use VarLenFeature if the length varies", spec.Shape, maxValues)
		}
		f.count *= d
	}
	if f.typ = column.TensorOf(f.elem, spec.Shape...); !hasDefault {
		return nil
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(spec.Default))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return fmt.Errorf("the default is not JSON: %w", err)
	}
	if err := f.addDefault(value); err != nil {
		return err
	}
	if _, isList := value.([]any); isList && len(f.fallback) != f.count {
		return fmt.Errorf("the default has %d values, and the shape %s holds %d. Give that many, or a single value",
			len(f.fallback), column.FormatShape(spec.Shape), f.count)
	}
	return nil
}

func (f *field) addDefault(value any) error {
	if items, isList := value.([]any); isList {
		for _, item := range items {
			if err := f.addDefault(item); err != nil {
				return err
			}
		}
		return nil
	}
	stored, ok := f.store(value)
	if !ok {
		text, _ := json.Marshal(value)
		return fmt.Errorf("the default %s is not a value of type %s. Give one that is", text, f.elem)
	}
	f.fallback = append(f.fallback, stored)
	return nil
}

func (f *field) store(value any) (stored []byte, ok bool) {
	number, _ := value.(json.Number)
	text, isText := value.(string)
	switch f.list {
	case int64List:
		n, err := number.Int64()
		return binary.LittleEndian.AppendUint64(nil, uint64(n)), err == nil
	case floatList:
		if slices.Contains([]string{"nan", "inf", "-inf"}, text) {
			number = json.Number(text)
		}
		x, err := strconv.ParseFloat(string(number), 32)
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(x))), err == nil
	}
	if object, isObject := value.(map[string]any); isObject && f.elem.Kind == column.Bytes {
		text, isText = object["base64"].(string)
		stored, err := base64.StdEncoding.DecodeString(text)
		return stored, isText && err == nil
	}
	return []byte(text), isText
}
