package numbers

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// promote is NumPy's promote_types. bfloat16, which NumPy lacks, is treated as float16 is.
func promote(a, b column.Kind) column.Kind {
	a, b = min(a, b), max(a, b)
	switch {
	case a == b || a == column.Bool:
		return b
	case a.Float():
		return max(b, column.Float32)
	case b.Float() && a.Width() < b.Width():
		return b
	case b.Float() && a.Width() == 2:
		return column.Float32
	case b.Float(), a.Signed() && b == column.Uint64:
		return column.Float64
	case a.Signed() && b.Unsigned():
		return max(a, column.Int16+b-column.Uint8)
	}
	return b
}

// resultKind is NumPy's result_type, in which a Python number counts only if it is of a higher
// class than every other operand.
func resultKind(args []*expr.Value) column.Kind {
	strong, weak := column.Bool, column.Bool
	for _, v := range args {
		if v.Weak != nil && v.IsConstant {
			weak = max(weak, v.Weak.Kind)
		} else {
			strong = promote(strong, v.Kind())
		}
	}
	if strong == column.Bool || weak.Float() && !strong.Float() {
		return weak
	}
	return strong
}

// convert casts args to kind k, which a weak literal must fit.
func convert(args []*expr.Value, k column.Kind) ([]*expr.Value, error) {
	out := make([]*expr.Value, len(args))
	for i, v := range args {
		if v.Weak == nil || !v.IsConstant {
			out[i] = v.Cast(k)
			continue
		}
		bits, err := v.Weak.Bits(k)
		if err != nil {
			return nil, err
		}
		out[i] = expr.Constant(k, bits)
	}
	return out, nil
}

// CommonKind checks that args are numbers whose shapes broadcast, and returns their common kind.
func CommonKind(args []*expr.Value) (column.Kind, error) {
	for _, v := range args {
		switch k := v.Kind(); {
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
	_, err := expr.CommonAxes(args)
	return resultKind(args), err
}

// Unify gives args one type of item.
func Unify(args []*expr.Value) ([]*expr.Value, error) {
	if !slices.ContainsFunc(args, func(v *expr.Value) bool { return !v.Kind().Numeric() }) {
		return convert(args, resultKind(args))
	}
	model := args[max(slices.IndexFunc(args, func(v *expr.Value) bool { return v.Weak == nil }), 0)]
	out := slices.Clone(args)
	for i, v := range args {
		var err error
		switch {
		case v.Kind() == column.Struct:
			err = fmt.Errorf("%s has columns of its own; choose one", v)
		case v.Weak != nil:
			if out[i], err = v.Weak.Value(model.Item()); err == nil && kernel.IsTime(model.Kind()) {
				out[i], err = asTime(out[i], commonTime(args))
			}
		case kernel.IsTime(v.Kind()) && v.Kind() == model.Kind():
			out[i], err = asTime(v, commonTime(args))
		case v.Item() != model.Item():
			err = fmt.Errorf("%s and %s have no common type; cast one of them", model, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
