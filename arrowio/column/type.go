// Package column holds values in Arrow's layout, in pooled memory, and moves them about.
//
// It narrows Arrow to one form for each kind of value, so that every kernel is written once:
// offsets are 64-bit, and booleans and validity take a byte each, as NumPy's do. Package cabi
// packs them into bits at the boundary.
//
// Functions borrow their arguments and return a reference that the caller must release, unless
// their comment says that they consume one.
package column

import (
	"slices"
	"sync"
)

// A Kind is the outermost shape of a type.
type Kind uint8

// The kinds. Those up to WideDecimal have a fixed width.
const (
	Bool Kind = iota
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Datetime // An int64 count of Unit since 1970, for days too.
	Timedelta
	Decimal     // A little-endian integer of 128 bits, in two's complement, times 10^-Scale.
	WideDecimal // The same in 256 bits, for more than 38 digits.
	String
	Bytes
	List
	Tensor
	Struct
)

var kinds = [...]struct {
	name  string
	width int
}{
	Bool: {"bool", 1}, Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
	Datetime: {"datetime64", 8}, Timedelta: {"timedelta64", 8},
	Decimal: {"decimal", 16}, WideDecimal: {"decimal", 32},
	String: {"string", 0}, Bytes: {"bytes", 0},
	List: {"list", 0}, Tensor: {"tensor", 0}, Struct: {"struct", 0},
}

func (k Kind) String() string { return kinds[k].name }

// Width returns the bytes of one value, or 0 if that is not fixed.
func (k Kind) Width() int { return kinds[k].width }

// Numeric reports whether k is a number or a boolean.
func (k Kind) Numeric() bool { return k <= Float64 }

// Signed reports whether k is a signed integer.
func (k Kind) Signed() bool { return Int8 <= k && k <= Int64 }

// Unsigned reports whether k is an unsigned integer.
func (k Kind) Unsigned() bool { return Uint8 <= k && k <= Uint64 }

// Integer reports whether k is an integer, signed or not.
func (k Kind) Integer() bool { return k.Signed() || k.Unsigned() }

// Float reports whether k is a floating-point number.
func (k Kind) Float() bool { return Float16 <= k && k <= Float64 }

// IsDecimal reports whether k is a decimal of either width.
func (k Kind) IsDecimal() bool { return k == Decimal || k == WideDecimal }

// Unknown stands for a dimension that may differ from row to row.
const Unknown = -1

// A Type describes one row of a column. Types are immutable and interned: equal types are the
// same pointer.
type Type struct {
	Kind   Kind
	Unit   string  // Of a Datetime or Timedelta: s, ms, us or ns; of a Datetime also D.
	Zone   string  // Of a Datetime, which then counts from 1970 in UTC.
	Elem   *Type   // Of a List or Tensor.
	Shape  []int   // Of a Tensor, which has at least one dimension.
	Fields []Field // Of a Struct.
	Tuple  bool    // The struct is a tuple, and its fields are named 0, 1 and so on.
	Mask   bool    // The number or boolean is a pixel of a mask.
	Rate   int     // The float is a sample of audio at this rate, in Hz.
	Frames Frames  // The float belongs to a spectrogram.
	JSON   bool    // The string is the text of a JSON value, which it stands for.

	Precision, Scale int // Of a decimal: its digits in all, and after the point.

	notation string
}

// A Field is one entry of a struct.
type Field struct {
	Name string
	Type *Type
}

var interned sync.Map

func intern(t Type) *Type {
	t.notation = t.format()
	known, _ := interned.LoadOrStore(t.notation, &t)
	return known.(*Type)
}

var scalars = func() (types [Bytes + 1]*Type) {
	for k := range types {
		if !Kind(k).IsDecimal() {
			types[k] = intern(Type{Kind: Kind(k)})
		}
	}
	return types
}()

// Scalar returns the type of one number, boolean, string or byte string.
func Scalar(k Kind) *Type { return scalars[k] }

// TimeOf returns a Datetime or Timedelta type.
func TimeOf(k Kind, unit string) *Type { return intern(Type{Kind: k, Unit: unit}) }

// ZonedTime returns the Datetime type of a time zone, or of none if zone is empty.
func ZonedTime(unit, zone string) *Type { return intern(Type{Kind: Datetime, Unit: unit, Zone: zone}) }

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 76

// DecimalOf returns the type of decimals with 1 to MaxPrecision digits. Its kind is Decimal up to
// 38 digits, and WideDecimal beyond.
func DecimalOf(precision, scale int) *Type {
	kind := Decimal
	if precision > 38 {
		kind = WideDecimal
	}
	return intern(Type{Kind: kind, Precision: precision, Scale: scale})
}

// ListOf returns the type of lists of any length, which stay ragged in a batch.
func ListOf(elem *Type) *Type { return intern(Type{Kind: List, Elem: elem}) }

// TensorOf returns the type of arrays of elem. With no dimensions that is elem itself, and
// a tensor of tensors is one tensor with the dimensions of both.
func TensorOf(elem *Type, shape ...int) *Type {
	if len(shape) == 0 {
		return elem
	}
	if elem.Kind == Tensor {
		return intern(Type{Kind: Tensor, Elem: elem.Elem, Shape: slices.Concat(shape, elem.Shape)})
	}
	return intern(Type{Kind: Tensor, Elem: elem, Shape: slices.Clone(shape)})
}

// StructOf returns the type of a dict or, if tuple is set, of a tuple.
func StructOf(fields []Field, tuple bool) *Type {
	return intern(Type{Kind: Struct, Fields: slices.Clone(fields), Tuple: tuple})
}

// FieldIndex returns the place of a struct's field, or -1.
func (t *Type) FieldIndex(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
}

// FixedShape reports whether t is a tensor whose dimensions are all known.
func (t *Type) FixedShape() bool { return t.Kind == Tensor && !slices.Contains(t.Shape, Unknown) }

// VariableShape reports whether t is a tensor with an unknown dimension.
func (t *Type) VariableShape() bool { return t.Kind == Tensor && !t.FixedShape() }

// RowWidth returns the bytes of one row of a fixed-width value or of a fixed-shape tensor of
// them, and 0 for any other type.
func (t *Type) RowWidth() int {
	if t.FixedShape() {
		return Product(t.Shape) * t.Elem.Kind.Width()
	}
	return t.Kind.Width()
}

// MinRowBytes returns what any row of t takes, even a null one.
func (t *Type) MinRowBytes() int {
	size := t.RowWidth()
	for _, f := range t.Fields {
		size += f.Type.MinRowBytes()
	}
	return size
}

// Contains reports whether t, which may be nil, or any type within it matches.
func (t *Type) Contains(match func(*Type) bool) bool {
	return t != nil && (match(t) || t.Elem.Contains(match) ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(match) }))
}

// MapLeaves returns t with each type that is not a struct replaced by f's result.
func (t *Type) MapLeaves(f func(*Type) *Type) *Type {
	if t.Kind != Struct {
		return f(t)
	}
	fields := make([]Field, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = Field{field.Name, field.Type.MapLeaves(f)}
	}
	return StructOf(fields, t.Tuple)
}

// Product returns the number of values in a shape.
func Product[T int | int32](shape []T) int {
	n := 1
	for _, d := range shape {
		n *= int(d)
	}
	return n
}
