package column

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Notation returns the JSON that stands for t in plans and states:
//
//	"int64"    "string"    "datetime64[ns]"    {"list":T}    {"tensor":T,"shape":[null,3]}
//	{"tuple":[T,T]}    {"dict":[["name",T]]}    "datetime64[us, UTC]"    "decimal(9, 2)"
//	{"mask":"uint8"}    {"audio":"float32","sample_rate":16000}    "json"
//	{"frames":"float32","sample_rate":16000,"hop_length":160,"features":80}
func (t *Type) Notation() string { return t.notation }

// MarshalJSON returns the type's notation.
func (t *Type) MarshalJSON() ([]byte, error) { return []byte(t.notation), nil }

func (t *Type) format() string {
	if t.Mask {
		return `{"mask":"` + t.Kind.String() + `"}`
	} else if t.Rate != 0 {
		return fmt.Sprintf(`{"audio":"%s","sample_rate":%d}`, t.Kind, t.Rate)
	} else if f := t.Frames; f.Hop != 0 {
		return fmt.Sprintf(`{"frames":"%s","sample_rate":%d,"hop_length":%d,"features":%d}`, t.Kind, f.SampleRate, f.Hop, f.Features)
	}
	switch t.Kind {
	case List:
		return `{"list":` + t.Elem.notation + `}`
	case Tensor:
		return `{"tensor":` + t.Elem.notation + `,"shape":[` + joinDims(t.Shape, "null", ",") + `]}`
	case Struct:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			if parts[i] = f.Type.notation; !t.Tuple {
				name, _ := json.Marshal(f.Name)
				parts[i] = "[" + string(name) + "," + parts[i] + "]"
			}
		}
		if t.Tuple {
			return `{"tuple":[` + strings.Join(parts, ",") + `]}`
		}
		return `{"dict":[` + strings.Join(parts, ",") + `]}`
	}
	name, _ := json.Marshal(t.String())
	return string(name)
}

// String describes t for a message, as in {"image": uint8[?, ?, 3], "label": int64}.
func (t *Type) String() string {
	if t.Mask {
		return "mask<" + t.Kind.String() + ">"
	} else if t.Rate != 0 {
		return fmt.Sprintf("audio<%s, %d Hz>", t.Kind, t.Rate)
	} else if f := t.Frames; f.Hop != 0 {
		return fmt.Sprintf("frames<%s, %d Hz, hop %d>", t.Kind, f.SampleRate, f.Hop)
	} else if t.JSON {
		return "json"
	}
	switch t.Kind {
	case Datetime, Timedelta:
		if t.Zone != "" {
			return t.Kind.String() + "[" + t.Unit + ", " + t.Zone + "]"
		}
		return t.Kind.String() + "[" + t.Unit + "]"
	case Decimal, WideDecimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case List:
		return "list<" + t.Elem.String() + ">"
	case Tensor:
		return t.Elem.String() + FormatShape(t.Shape)
	case Struct:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			if parts[i] = f.Type.String(); !t.Tuple {
				parts[i] = strconv.Quote(f.Name) + ": " + parts[i]
			}
		}
		if t.Tuple {
			return "(" + strings.Join(parts, ", ") + ")"
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return t.Kind.String()
}

// FormatShape writes a shape for a message, as in [?, 3].
func FormatShape[T int | int32](shape []T) string { return "[" + joinDims(shape, "?", ", ") + "]" }

func joinDims[T int | int32](shape []T, unknown, separator string) string {
	parts := make([]string, len(shape))
	for i, d := range shape {
		if parts[i] = strconv.Itoa(int(d)); d == Unknown {
			parts[i] = unknown
		}
	}
	return strings.Join(parts, separator)
}

// Declared is a type as a field of a JSON document. Its Type is nil where none was given.
type Declared struct{ Type *Type }

// Only returns the entries of a declared dict that have one of the names.
func (d Declared) Only(names []string) Declared {
	if d.Type == nil {
		return d
	}
	return Declared{StructOf(slices.DeleteFunc(slices.Clone(d.Type.Fields), func(f Field) bool { return !slices.Contains(names, f.Name) }), false)}
}

// MarshalJSON returns the type's notation, or null.
func (d Declared) MarshalJSON() ([]byte, error) { return json.Marshal(d.Type) }

// UnmarshalJSON reads a type's notation, or null.
func (d *Declared) UnmarshalJSON(text []byte) (err error) {
	if string(text) != "null" {
		d.Type, err = ParseType(text)
	}
	return err
}

// ParseScalar returns the type that a name such as float32 or datetime64[ms] stands for.
func ParseScalar(name string) (*Type, error) {
	var precision, scale int
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err == nil && strings.HasSuffix(name, ")") {
		return CheckedDecimal(precision, scale)
	}
	base, unit, timed := strings.Cut(strings.TrimSuffix(name, "]"), "[")
	unit, zone, zoned := strings.Cut(unit, ",")
	for k := Bool; k <= Bytes; k++ {
		switch isTime := k == Datetime || k == Timedelta; {
		case base != k.String() || timed != isTime || k.IsDecimal() || zoned && k != Datetime:
		case !timed:
			return Scalar(k), nil
		case unit == "D" && k == Datetime && !zoned:
			return TimeOf(k, unit), nil
		case unit == "s" || unit == "ms" || unit == "us" || unit == "ns":
			return intern(Type{Kind: k, Unit: unit, Zone: strings.TrimSpace(zone)}), nil
		}
	}
	return nil, fmt.Errorf("%q is not a dtype; use bool, int8 to int64, uint8 to uint64, float16, bfloat16, "+
		"float32, float64, string, bytes, decimal(precision, scale), datetime64[D], "+
		"or datetime64 or timedelta64 with [s], [ms], [us] or [ns]", name)
}

// ParseType reads a type's notation.
func ParseType(text []byte) (*Type, error) {
	if known, ok := interned.Load(string(text)); ok {
		return known.(*Type), nil
	}
	var name string
	if json.Unmarshal(text, &name) == nil {
		if name == jsonType.String() {
			return jsonType, nil
		}
		return ParseScalar(name)
	}
	var form struct {
		List, Tensor, Mask, Audio, Frames Declared
		Rate                              int `json:"sample_rate"`
		Hop                               int `json:"hop_length"`
		Features                          int
		Shape                             []*int
		Tuple                             []json.RawMessage
		Dict                              [][2]json.RawMessage
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&form); err != nil {
		return nil, err
	}
	switch {
	case form.List.Type != nil:
		return ListOf(form.List.Type), nil
	case form.Tensor.Type != nil:
		return parseTensor(form.Tensor.Type, form.Shape)
	case form.Mask.Type != nil && form.Mask.Type.Kind.Numeric():
		return form.Mask.Type.AsMask(true), nil
	case form.Audio.Type != nil && form.Audio.Type.Kind.Float() && form.Rate > 0 && form.Rate <= MaxSampleRate:
		return form.Audio.Type.WithSampleRate(form.Rate), nil
	case form.Frames.Type != nil && form.Frames.Type.Kind.Float() && min(form.Rate, form.Hop, form.Features) > 0:
		return form.Frames.Type.AsFrames(Frames{form.Rate, form.Hop, form.Features}), nil
	case form.Tuple != nil:
		entries := make([][2]json.RawMessage, len(form.Tuple))
		for i, entry := range form.Tuple {
			entries[i] = [2]json.RawMessage{fmt.Appendf(nil, `"%d"`, i), entry}
		}
		return parseStruct(entries, true)
	case form.Dict != nil:
		return parseStruct(form.Dict, false)
	}
	return nil, fmt.Errorf("%s is not a type", text)
}

func parseTensor(elem *Type, dims []*int) (*Type, error) {
	shape := make([]int, len(dims))
	size := 1.0
	for i, d := range dims {
		if shape[i] = Unknown; d != nil {
			shape[i] = *d
			if size *= float64(max(*d, 1)); *d < 0 || size > math.MaxInt32 {
				return nil, fmt.Errorf("a tensor cannot have the dimension %d: it holds 0 to 2^31 - 1 values", *d)
			}
		}
	}
	return TensorOf(elem, shape...), nil
}

func parseStruct(entries [][2]json.RawMessage, tuple bool) (*Type, error) {
	fields := make([]Field, len(entries))
	seen := make(map[string]bool, len(entries))
	for i, entry := range entries {
		f := &fields[i]
		err := json.Unmarshal(entry[0], &f.Name)
		if err == nil {
			f.Type, err = ParseType(entry[1])
		}
		if err != nil {
			return nil, err
		}
		if seen[f.Name] {
			return nil, fmt.Errorf("the name %q is used twice in one dict", f.Name)
		}
		seen[f.Name] = true
	}
	return StructOf(fields, tuple), nil
}
