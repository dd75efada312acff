package column

// Widen returns the type that two files' versions of a column are both converted to, or nil if they
// have none. It has x's order of fields. Convert still checks each value, since not every pair has
// a type that holds them all: int64 and float64, say. If either is a mask, so is the result.
// It is audio only if both are, and audio at two rates has no such type.
func Widen(x, y *Type) *Type {
	switch {
	case x == y:
		return x
	case x.JSON && y.hasJSONForm() || y.JSON && x.hasJSONForm():
		return jsonType
	case ratesClash(x, y):
		return nil
	case x.Mask != y.Mask && x.Kind == y.Kind:
		return x.AsMask(true)
	case x.Kind == Bool || y.Kind == Bool:
		return nil
	case x.Kind.Numeric() && y.Kind.Numeric():
		return Scalar(widenNumbers(min(x.Kind, y.Kind), max(x.Kind, y.Kind))).AsMask(x.Mask || y.Mask).WithSampleRate(min(x.Rate, y.Rate))
	case x.Kind.IsDecimal() && y.Kind.IsDecimal():
		scale := max(x.Scale, y.Scale)
		return DecimalOf(min(max(x.Precision-x.Scale, y.Precision-y.Scale)+scale, MaxPrecision), scale)
	case x.Kind != y.Kind || (x.Zone == "") != (y.Zone == ""):
		return nil
	case x.Unit != "":
		if TickLength(y.Unit) < TickLength(x.Unit) {
			return intern(Type{Kind: x.Kind, Unit: y.Unit, Zone: x.Zone})
		}
		return x
	case x.Kind == Struct:
		return widenFields(x, y)
	}
	elem := Widen(x.Elem, y.Elem)
	if elem == nil || len(x.Shape) != len(y.Shape) {
		return nil
	} else if x.Kind == List {
		return ListOf(elem)
	}
	shape := make([]int, len(x.Shape))
	for axis, d := range x.Shape {
		if shape[axis] = d; d != y.Shape[axis] {
			shape[axis] = Unknown
		}
	}
	return TensorOf(elem, shape...)
}

// widenNumbers takes two kinds in order: signed, unsigned, float.
func widenNumbers(x, y Kind) Kind {
	switch {
	case x.Float():
		return max(y, Float32)
	case y.Float() && x.Width() <= 2:
		return max(y, Float32)
	case y.Float():
		return Float64
	case x.Signed() == y.Signed():
		return y
	}
	return min(max(x, Int16+y-Uint8), Int64)
}

func widenFields(x, y *Type) *Type {
	if x.Tuple != y.Tuple || len(x.Fields) != len(y.Fields) {
		return nil
	}
	fields := make([]Field, len(x.Fields))
	for i, f := range x.Fields {
		if j := y.FieldIndex(f.Name); j >= 0 {
			fields[i] = Field{f.Name, Widen(f.Type, y.Fields[j].Type)}
		}
		if fields[i].Type == nil {
			return nil
		}
	}
	return StructOf(fields, x.Tuple)
}
