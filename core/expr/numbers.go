package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr/vector"
)

// apply returns an elementwise operation with items of kind k. Its arguments must be known to
// broadcast, and have the kinds that the loop takes.
func apply(op vector.Opcode, k column.Kind, args ...*value) *value {
	frame, _ := commonFrame(args)
	return &value{typ: withItem(frame, column.Scalar(k)), field: firstField(args), op: op, args: args}
}

// cast converts numbers. The 16-bit floats have loops to and from float32 only, and from float64
// to float16, where rounding twice would differ from NumPy.
func (v *value) cast(to column.Kind) *value {
	from := v.kind()
	switch {
	case v.kind() == to && v.weak == nil:
		return v
	case v.kind() == to && !v.constant:
		return &value{typ: v.typ, eval: v.eval}
	case v.kind() == to:
		return constantOf(to, v.bits)
	case isHalf(from) && to != column.Float32,
		isHalf(to) && from != column.Float32 && (from != column.Float64 || to != column.Float16):
		return v.cast(column.Float32).cast(to)
	case v.constant:
		return constantOf(to, vector.CastBits(v.bits, from, to))
	}
	return apply(vector.CastTo(to), to, v)
}

// convert casts args to kind k, which a weak literal must fit.
func convert(args []*value, k column.Kind) ([]*value, error) {
	out := make([]*value, len(args))
	for i, v := range args {
		if v.weak == nil || !v.constant {
			out[i] = v.cast(k)
			continue
		}
		bits, err := v.weak.bits(k)
		if err != nil {
			return nil, err
		}
		out[i] = constantOf(k, bits)
	}
	return out, nil
}

// needNumbers checks that args are numbers whose shapes broadcast, and returns their common kind.
func needNumbers(args []*value) (column.Kind, error) {
	for _, v := range args {
		switch k := v.kind(); {
		case k == column.Struct:
			return 0, fmt.Errorf("%s is not a number; choose one of its columns", v)
		case k == column.Bytes:
			return 0, fmt.Errorf("%s is not a number; if it is an image file, call decode_image() first", v)
		case k == column.String:
			return 0, fmt.Errorf("%s is not a number; use cast, lookup or hash_bucket to make one", v)
		case k.IsDecimal():
			return 0, fmt.Errorf(`%s is a decimal, which has no arithmetic or order here; use cast("float64") first`, v)
		case !k.Numeric():
			return 0, fmt.Errorf(`%s is not a number; use cast("int64") to count its units`, v)
		}
	}
	_, err := commonFrame(args)
	return resultKind(args), err
}

// compute applies op in kind k. As in NumPy, 16-bit floats are computed as float32 and then rounded.
func compute(op vector.Opcode, k column.Kind, args ...*value) (*value, error) {
	args, err := convert(args, k)
	if err != nil {
		return nil, err
	}
	working := k
	if isHalf(k) {
		working = column.Float32
		for i := range args {
			args[i] = args[i].cast(working)
		}
	}
	if vector.Eq <= op && op <= vector.Le {
		return apply(op, column.Bool, args...), nil
	}
	if op == vector.Div {
		if v := scaleBytes(args[0], args[1]); v != nil {
			return v.cast(k), nil
		}
	}
	return apply(op, working, args...).cast(k), nil
}

// scaleBytes returns float32(uint8) / constant as one loop with no division, or nil. The reciprocal
// is split so that the product with its first 16 bits is exact, and the shortcut is taken only if
// it gives the quotient's bits for all 256 bytes.
func scaleBytes(x, divisor *value) *value {
	if !divisor.constant || x.op != vector.CastTo(column.Float32) || x.args[0].kind() != column.Uint8 {
		return nil
	}
	d := math.Float32frombits(uint32(divisor.bits))
	high := math.Float32frombits(math.Float32bits(1/d) &^ 0xff)
	low := float32(1/float64(d) - float64(high))
	for b := float32(0); b < 256; b++ {
		if math.Float32bits(float32(b*high)+float32(b*low)) != math.Float32bits(b/d) {
			return nil
		}
	}
	return apply(vector.ScaleBytes, column.Float32, x.args[0],
		constantOf(column.Float32, uint64(math.Float32bits(high))), constantOf(column.Float32, uint64(math.Float32bits(low))))
}

func arithmetic(op vector.Opcode) builder {
	return func(_ *node, args []*value) (*value, error) {
		k, err := needNumbers(args)
		switch {
		case err != nil:
			return nil, err
		case k != column.Bool:
		case op == vector.Add:
			return compute(vector.Or, k, args...)
		case op == vector.Sub || op == vector.Neg:
			return nil, errors.New("booleans have no minus; use ^ or ~, or cast them to a number")
		case op == vector.FloorDiv || op == vector.Mod:
			k = column.Int8
		}
		return compute(op, k, args...)
	}
}

// fractional builds / and log1p, which give float32 for integers: NumPy's float64 result, rounded.
func fractional(op vector.Opcode) builder {
	return func(_ *node, args []*value) (*value, error) {
		k, err := needNumbers(args)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(args, func(v *value) bool { return v.kind().Float() && (v.weak == nil || !v.constant) }) {
			return compute(op, k, args...)
		}
		// A quotient of floats is the same whether or not it is rounded to float64 on the way.
		k = column.Float32
		if op == vector.Div && (!exactInFloat32(args[0]) || !exactInFloat32(args[1])) {
			k = column.Float64
		}
		v, err := compute(op, k, args...)
		if err != nil {
			return nil, err
		}
		return v.cast(column.Float32), nil
	}
}

func exactInFloat32(v *value) bool {
	if v.constant {
		return v.cast(column.Float32).cast(v.kind()).bits == v.bits
	}
	return v.kind().Width() <= 2
}

func bitwise(op vector.Opcode) builder {
	return func(_ *node, args []*value) (*value, error) {
		k, err := needNumbers(args)
		switch {
		case err != nil:
			return nil, err
		case k.Float():
			return nil, fmt.Errorf("it takes booleans or integers, and the operands make %s; "+
				"put comparisons in brackets, as in (a > 0) & (b < 1)", k)
		case len(args) == 2 && k == column.Bool && op != vector.Xor:
			return threeValued(op, args[0].cast(k), args[1].cast(k)), nil
		case len(args) == 2:
			return compute(op, k, args...)
		case k == column.Bool:
			return not(args[0]), nil
		}
		return compute(vector.Xor, k, args[0], constantOf(k, vector.Ones(k)))
	}
}

func not(v *value) *value { return apply(vector.Xor, column.Bool, v, always()) }

// comparison builds op, with its operands exchanged if mirrored is set.
func comparison(op vector.Opcode, mirrored bool) builder {
	return func(_ *node, args []*value) (*value, error) {
		x, y := args[0], args[1]
		if mirrored {
			x, y = y, x
		}
		if isText(x.kind()) || isText(y.kind()) {
			return compareText(op, x, y)
		}
		if isTime(x.kind()) || isTime(y.kind()) {
			return compareTimes(op, x, y)
		}
		k, err := needNumbers(args)
		if err != nil {
			return nil, err
		}
		if k.Float() && !x.kind().Float() && !y.kind().Float() {
			return compareAcrossSigns(op, x, y), nil
		}
		return compute(op, k, x, y)
	}
}

// compareAcrossSigns compares a signed integer with a uint64 exactly, which float64 would not.
func compareAcrossSigns(op vector.Opcode, x, y *value) *value {
	signed := x
	if y.kind().Signed() {
		signed = y
	}
	negative := apply(vector.Lt, column.Bool, signed, constantOf(signed.kind(), 0))
	otherwise := apply(op, column.Bool, x.cast(column.Uint64), y.cast(column.Uint64))
	if op == vector.Ne || op != vector.Eq && signed == x {
		return apply(vector.Or, column.Bool, negative, otherwise)
	}
	return apply(vector.And, column.Bool, not(negative), otherwise)
}

// extreme builds minimum and maximum.
func extreme(op vector.Opcode) builder {
	return func(n *node, args []*value) (*value, error) {
		if isTime(args[0].kind()) {
			return extremeTime(op, args[0], args[1])
		}
		return arithmetic(op)(n, args)
	}
}

func buildClip(_ *node, args []*value) (*value, error) {
	if isTime(args[0].kind()) {
		return clipTimes(args[0], args[1], args[2])
	}
	k, err := needNumbers(args)
	if err != nil {
		return nil, err
	}
	v, err := compute(vector.Max, k, args[0], args[1])
	if err != nil {
		return nil, err
	}
	return compute(vector.Min, k, v, args[2])
}

func checkCast(n *node) error {
	_, err := column.ParseScalar(n.DType)
	return err
}

func buildCast(n *node, args []*value) (*value, error) {
	v := args[0]
	to, err := column.ParseScalar(n.DType)
	switch from := v.item(); {
	case err != nil:
		return nil, err
	case to.Kind.Numeric() && from.Kind.Numeric():
		return v.cast(to.Kind), nil
	case to.Kind.Numeric() && isTime(from.Kind):
		return v.countAs(to.Kind)
	case from == to:
		return v, nil
	case isTime(from.Kind) && from.Kind == to.Kind:
		return v.castTime(to)
	case from.Kind.IsDecimal() && to.Kind.Float():
		return v.decimalsAsFloats().cast(to.Kind), nil
	case isText(from.Kind) && isText(to.Kind):
		return v.recode(to), nil
	case isText(from.Kind) && to.Kind.Numeric() && to.Kind != column.Bool:
		return v.parse(to.Kind), nil
	}
	return nil, fmt.Errorf("%s cannot be cast to %s; convert it in a function given to map", v, to)
}
