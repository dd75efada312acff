package expr

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

// A literal is a constant as written, before it has been given a type.
type literal struct {
	kind    column.Kind // Bool, Int64, Float64, String, Bytes or List.
	integer *big.Int    // Of a Bool or Int64, and of any size.
	float   float64     // Of any number.
	text    string
	items   []literal
}

func integerLiteral(i int64) *literal {
	return &literal{kind: column.Int64, integer: big.NewInt(i), float: float64(i)}
}

func (l *literal) UnmarshalJSON(text []byte) (err error) {
	switch text[0] {
	case 'n':
		return errors.New("a literal cannot be null")
	case 't', 'f':
		*l = *integerLiteral(int64(strings.IndexByte("ft", text[0])))
		l.kind = column.Bool
	case '"':
		l.kind = column.String
		return json.Unmarshal(text, &l.text)
	case '[':
		l.kind = column.List
		return json.Unmarshal(text, &l.items)
	case '{':
		return l.unmarshalTagged(text)
	default:
		l.kind = column.Float64
		if integer, ok := new(big.Int).SetString(string(text), 10); ok {
			l.kind, l.integer = column.Int64, integer
		}
		if l.float, err = strconv.ParseFloat(string(text), 64); err != nil {
			return errors.New("the number does not fit float64")
		}
	}
	return nil
}

// unmarshalTagged reads the values that JSON has no notation for.
func (l *literal) unmarshalTagged(text []byte) error {
	var floats map[string]string
	var blobs map[string][]byte
	if json.Unmarshal(text, &floats) == nil && len(floats) == 1 {
		if f, err := strconv.ParseFloat(floats["float"], 64); err == nil {
			l.kind, l.float = column.Float64, f
			return nil
		}
		if json.Unmarshal(text, &blobs) == nil && blobs["bytes"] != nil {
			l.kind, l.text = column.Bytes, string(blobs["bytes"])
			return nil
		}
	}
	return errors.New(`expected {"float":"nan"}, {"float":"inf"}, {"float":"-inf"} or {"bytes":BASE64}`)
}

func (l *literal) String() string {
	switch l.kind {
	case column.Bool:
		return strconv.FormatBool(l.float != 0)
	case column.Int64:
		return l.integer.String()
	case column.Float64:
		return fmt.Sprint(l.float)
	case column.List:
		return "[...]"
	}
	return strconv.Quote(l.text)
}

// flatten returns the values and shape of a literal, which is a tensor if it is a list.
func (l *literal) flatten() (values []literal, shape []int, err error) {
	if l.kind != column.List {
		return []literal{*l}, nil, nil
	}
	for i := range l.items {
		part, inner, err := l.items[i].flatten()
		if err != nil || i > 0 && !slices.Equal(inner, shape) {
			return nil, nil, errors.New("the rows of an array must have equal lengths")
		}
		values, shape = append(values, part...), inner
	}
	return values, append([]int{len(l.items)}, shape...), nil
}

// bits returns l as a value of the fixed-width kind k, or an error if it does not fit.
func (l *literal) bits(k column.Kind) (uint64, error) {
	if k.Float() && l.kind.Numeric() {
		rounded := constantOf(column.Float64, math.Float64bits(l.float)).cast(k)
		if math.IsInf(l.float, 0) || !math.IsInf(math.Float64frombits(rounded.cast(column.Float64).bits), 0) {
			return rounded.bits, nil
		}
	}
	integer := l.integer
	if l.kind == column.Float64 && l.float == math.Trunc(l.float) {
		integer, _ = big.NewFloat(l.float).Int(nil)
	}
	if low, high := integerRange(k); !k.Float() && integer != nil && integer.Cmp(low) >= 0 && integer.Cmp(high) <= 0 {
		if integer.Sign() < 0 {
			return uint64(integer.Int64()) & vector.Ones(k), nil
		}
		return integer.Uint64(), nil
	}
	return 0, fmt.Errorf("the literal %s does not fit %s; cast the column to a type that holds it", l, k)
}

func integerRange(k column.Kind) (low, high *big.Int) {
	switch {
	case k == column.Bool:
		return big.NewInt(0), big.NewInt(1)
	case k.Unsigned():
		return big.NewInt(0), new(big.Int).SetUint64(vector.Ones(k))
	}
	return big.NewInt(^int64(vector.Ones(k) >> 1)), big.NewInt(int64(vector.Ones(k) >> 1))
}

// columnOf returns literals as rows of the scalar type t. The column is in Go's memory, so that a
// Program needs no release; it is copied, never handed on.
func columnOf(values []literal, t *column.Type) (*column.Column, error) {
	data, offsets := []byte{}, []int64{0}
	for i := range values {
		l := &values[i]
		if isText(t.Kind) {
			if !isText(l.kind) || l.kind > t.Kind {
				return nil, fmt.Errorf("the literal %s cannot stand for a value of type %s", l, t)
			}
			data = append(data, l.text...)
			offsets = append(offsets, int64(len(data)))
			continue
		}
		if t.Kind.Width() == 0 || !l.kind.Numeric() {
			return nil, fmt.Errorf("the literal %s cannot stand for a value of type %s", l, t)
		}
		if t.Kind.IsDecimal() {
			digits, err := l.decimal(t)
			if err != nil {
				return nil, err
			}
			data = append(data, digits...)
			continue
		}
		bits, err := l.bits(t.Kind)
		if err != nil {
			return nil, err
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:(i+1)*t.Kind.Width()]
	}
	out := &column.Column{Type: t, Len: len(values), Data: mem.Buffer{Bytes: data}}
	if isText(t.Kind) {
		out.Offsets = mem.Borrow(offsets)
	}
	return out, nil
}

func checkLiteral(n *node) error {
	_, err := buildLiteral(n, nil)
	return err
}

func buildLiteral(n *node, _ []*value) (*value, error) {
	if n.DType == "" {
		return n.Value.value(nil)
	}
	t, err := column.ParseScalar(n.DType)
	if err != nil {
		return nil, err
	}
	return n.Value.value(t)
}

// value gives l the item type t. With none it is weak: it takes the type of what it is used with.
func (l *literal) value(t *column.Type) (*value, error) {
	values, shape, err := l.flatten()
	if err != nil {
		return nil, err
	}
	var weak *literal
	if t == nil {
		k := column.Bool
		for i := range values {
			k = max(k, values[i].kind)
		}
		if t, weak = column.Scalar(k), l; k == column.Int64 && shape == nil && !l.integer.IsInt64() {
			if t = column.Scalar(column.Float64); l.integer.IsUint64() {
				t = column.Scalar(column.Uint64)
			}
		}
	}
	items, err := columnOf(values, t)
	if err != nil {
		return nil, err
	}
	v := &value{typ: column.TensorOf(t, shape...), weak: weak}
	if shape == nil && t.Kind.Width() > 0 && !t.Kind.IsDecimal() {
		v.constant = true
		v.bits, err = l.bits(t.Kind)
		return v, err
	}
	row := items
	if shape != nil {
		row = &column.Column{Type: v.typ, Len: 1, Children: []column.Column{*items}}
	}
	v.eval = func(r *run, _ mem.Buffer) (column.Column, error) {
		return column.Gather(r.account, []*column.Column{row}, make([]column.Pick, r.in.Len)), nil
	}
	return v, nil
}
