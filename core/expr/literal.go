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
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

func init() { Register(Definition{Name: "literal", Op: &literal{}}) }

type literal struct {
	Value Literal `json:"value" expr:"required"`
	DType string  `json:"dtype"`
}

func (o *literal) Check(*Node) error {
	_, err := o.Compile(nil)
	return err
}

func (o *literal) Compile(*Call) (*Value, error) {
	if o.DType == "" {
		return o.Value.Value(nil)
	}
	t, err := column.ParseScalar(o.DType)
	if err != nil {
		return nil, err
	}
	return o.Value.Value(t)
}

func (o *literal) shorthand() (string, bool) {
	if o.DType != "" {
		return "", false
	}
	return o.Value.spell(true), true
}

// A Literal is a constant as written, before it has been given a type.
type Literal struct {
	Kind    column.Kind // Bool, Int64, Float64, String, Bytes or List.
	Integer *big.Int    // Of a Bool or Int64, and of any size.
	Float   float64     // Of any number.
	Text    string
	Items   []Literal
}

// IntegerLiteral returns the literal that a plan writes as i.
func IntegerLiteral(i int64) *Literal {
	return &Literal{Kind: column.Int64, Integer: big.NewInt(i), Float: float64(i)}
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *Literal) UnmarshalJSON(text []byte) (err error) {
	switch text[0] {
	case 'n':
		return errors.New("a literal cannot be null")
	case 't', 'f':
		*l = *IntegerLiteral(int64(strings.IndexByte("ft", text[0])))
		l.Kind = column.Bool
	case '"':
		l.Kind = column.String
		return json.Unmarshal(text, &l.Text)
	case '[':
		l.Kind = column.List
		return json.Unmarshal(text, &l.Items)
	case '{':
		return l.unmarshalTagged(text)
	default:
		l.Kind = column.Float64
		if integer, ok := new(big.Int).SetString(string(text), 10); ok {
			l.Kind, l.Integer = column.Int64, integer
		}
		if l.Float, err = strconv.ParseFloat(string(text), 64); err != nil {
			return errors.New("the number does not fit float64")
		}
	}
	return nil
}

// unmarshalTagged reads the values that JSON has no notation for.
func (l *Literal) unmarshalTagged(text []byte) error {
	var floats map[string]string
	var blobs map[string][]byte
	if json.Unmarshal(text, &floats) == nil && len(floats) == 1 {
		if f, err := strconv.ParseFloat(floats["float"], 64); err == nil {
			l.Kind, l.Float = column.Float64, f
			return nil
		}
		if json.Unmarshal(text, &blobs) == nil && blobs["bytes"] != nil {
			l.Kind, l.Text = column.Bytes, string(blobs["bytes"])
			return nil
		}
	}
	return errors.New(`expected {"float":"nan"}, {"float":"inf"}, {"float":"-inf"} or {"bytes":BASE64}`)
}

func (l *Literal) String() string {
	switch l.Kind {
	case column.Bool:
		return strconv.FormatBool(l.Float != 0)
	case column.Int64:
		return l.Integer.String()
	case column.Float64:
		return fmt.Sprint(l.Float)
	case column.List:
		return "[...]"
	}
	return strconv.Quote(l.Text)
}

// flatten returns the values and shape of a literal, which is a tensor if it is a list.
func (l *Literal) flatten() (values []Literal, shape []int, err error) {
	if l.Kind != column.List {
		return []Literal{*l}, nil, nil
	}
	for i := range l.Items {
		part, inner, err := l.Items[i].flatten()
		if err != nil || i > 0 && !slices.Equal(inner, shape) {
			return nil, nil, errors.New("the rows of an array must have equal lengths")
		}
		values, shape = append(values, part...), inner
	}
	return values, append([]int{len(l.Items)}, shape...), nil
}

// Bits returns l as a value of the fixed-width kind k, or an error if it does not fit.
func (l *Literal) Bits(k column.Kind) (uint64, error) {
	if k.Float() && l.Kind.Numeric() {
		rounded := Constant(column.Float64, math.Float64bits(l.Float)).Cast(k)
		if math.IsInf(l.Float, 0) || !math.IsInf(math.Float64frombits(rounded.Cast(column.Float64).Bits), 0) {
			return rounded.Bits, nil
		}
	}
	integer := l.Integer
	if l.Kind == column.Float64 && l.Float == math.Trunc(l.Float) {
		integer, _ = big.NewFloat(l.Float).Int(nil)
	}
	if low, high := IntegerRange(k); !k.Float() && integer != nil && integer.Cmp(low) >= 0 && integer.Cmp(high) <= 0 {
		if integer.Sign() < 0 {
			return uint64(integer.Int64()) & vector.Ones(k), nil
		}
		return integer.Uint64(), nil
	}
	return 0, fmt.Errorf("the literal %s does not fit %s; cast the column to a type that holds it", l, k)
}

// IntegerRange returns the least and the greatest value of kind k.
func IntegerRange(k column.Kind) (low, high *big.Int) {
	switch {
	case k == column.Bool:
		return big.NewInt(0), big.NewInt(1)
	case k.Unsigned():
		return big.NewInt(0), new(big.Int).SetUint64(vector.Ones(k))
	}
	return big.NewInt(^int64(vector.Ones(k) >> 1)), big.NewInt(int64(vector.Ones(k) >> 1))
}

// ColumnOf returns literals as rows of the scalar type t. The column is in Go's memory, so that a
// Program needs no release; it is copied, never handed on.
func ColumnOf(values []Literal, t *column.Type) (*column.Column, error) {
	data, offsets := []byte{}, []int64{0}
	for i := range values {
		l := &values[i]
		if kernel.IsText(t.Kind) {
			if !kernel.IsText(l.Kind) || l.Kind > t.Kind {
				return nil, fmt.Errorf("the literal %s cannot stand for a value of type %s", l, t)
			}
			data = append(data, l.Text...)
			offsets = append(offsets, int64(len(data)))
			continue
		}
		if t.Kind.Width() == 0 || !l.Kind.Numeric() {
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
		bits, err := l.Bits(t.Kind)
		if err != nil {
			return nil, err
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:(i+1)*t.Kind.Width()]
	}
	out := &column.Column{Type: t, Len: len(values), Data: mem.Buffer{Bytes: data}}
	if kernel.IsText(t.Kind) {
		out.Offsets = mem.Borrow(offsets)
	}
	return out, nil
}

// Value gives l the item type t. With none it is weak: it takes the type of what it is used with.
func (l *Literal) Value(t *column.Type) (*Value, error) {
	values, shape, err := l.flatten()
	if err != nil {
		return nil, err
	}
	var weak *Literal
	if t == nil {
		k := column.Bool
		for i := range values {
			k = max(k, values[i].Kind)
		}
		if t, weak = column.Scalar(k), l; k == column.Int64 && shape == nil && !l.Integer.IsInt64() {
			if t = column.Scalar(column.Float64); l.Integer.IsUint64() {
				t = column.Scalar(column.Uint64)
			}
		}
	}
	items, err := ColumnOf(values, t)
	if err != nil {
		return nil, err
	}
	v := &Value{Type: column.TensorOf(t, shape...), Weak: weak}
	if shape == nil && t.Kind.Width() > 0 && !t.Kind.IsDecimal() {
		v.IsConstant = true
		v.Bits, err = l.Bits(t.Kind)
		return v, err
	}
	row := items
	if shape != nil {
		row = &column.Column{Type: v.Type, Len: 1, Children: []column.Column{*items}}
	}
	v.eval = func(r *Run, _ mem.Buffer) (column.Column, error) {
		return column.Gather(r.Account, []*column.Column{row}, make([]column.Pick, r.in.Len)), nil
	}
	return v, nil
}

// decimal returns l as a row of the decimal type t. A float counts as its shortest decimal text.
func (l *Literal) decimal(t *column.Type) ([]byte, error) {
	if exact, ok := new(big.Rat).SetString(l.String()); ok {
		if row, fits := column.DecimalRow(exact, t); fits {
			return row, nil
		}
	}
	return nil, fmt.Errorf(`the literal %s does not fit %s; use cast("float64") first`, l, t)
}
