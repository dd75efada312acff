package npy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"headrace/arrowio/column"
)

// A dtype is the type of one item of an array.
type dtype struct {
	name         string // Equal for dtypes that are stored alike.
	size         int
	values, rank int // The most that any one leaf has.

	// A leaf has these. A complex number is a tensor of its two parts.
	t       *column.Type
	kind    byte
	swapped bool
	unit    string // Of a time, as it is stored.
	step    int64  // How many of t's units a stored one is or, for months and years, how many months.

	fields []field // Of a structured dtype.
}

type field struct {
	name  string
	at    int
	shape []int
	*dtype
}

// shaped returns the type of an array of d. An array of structures is a dict of arrays.
func (d *dtype) shaped(shape []int) *column.Type {
	if d.t != nil {
		return column.TensorOf(d.t, shape...)
	}
	fields := make([]column.Field, len(d.fields))
	for i, f := range d.fields {
		fields[i] = column.Field{Name: f.name, Type: f.shaped(slices.Concat(shape, f.shape))}
	}
	return column.StructOf(fields, false)
}

func parseDtype(description any) (*dtype, error) {
	if name, ok := description.(string); ok {
		return parseLeaf(name)
	}
	entries, ok := description.([]any)
	if !ok {
		return nil, errHeader
	}
	d, names := &dtype{name: fmt.Sprintf("%#v", description), values: 1}, map[string]bool{}
	for _, entry := range entries {
		f, err := parseField(entry)
		if err != nil {
			return nil, err
		}
		f.at = d.size
		if float64(d.size)+float64(f.size)*float64(column.Product(f.shape)) > math.MaxInt32 || names[f.name] {
			return nil, errHeader
		}
		if d.size += f.size * column.Product(f.shape); f.name == "" && f.kind == 'V' {
			continue // Padding.
		}
		d.values, d.rank = max(d.values, f.values*column.Product(f.shape)), max(d.rank, f.rank+len(f.shape))
		d.fields, names[f.name] = append(d.fields, f), true
	}
	return d, nil
}

// parseField reads (name, dtype) or (name, dtype, shape), where a name may be (title, name).
func parseField(entry any) (f field, err error) {
	parts, _ := entry.([]any)
	if len(parts) < 2 {
		return f, errHeader
	}
	name := parts[0]
	if titled, ok := name.([]any); ok && len(titled) == 2 {
		name = titled[1]
	}
	var ok bool
	if f.name, ok = name.(string); ok && len(parts) > 2 {
		f.shape, ok = dimensions(parts[2])
	}
	if !ok {
		return f, errHeader
	} else if f.dtype, err = parseDtype(parts[1]); err != nil {
		return f, err
	}
	return f, f.checkShape(f.shape)
}

var (
	leafPattern = regexp.MustCompile(`^([<>|=]?)([A-Za-z])(\d{0,9})(?:\[([1-9]\d{0,8})?(\w+)\])?$`)
	numbers     = map[string]column.Kind{
		"b1": column.Bool, "i1": column.Int8, "i2": column.Int16, "i4": column.Int32, "i8": column.Int64,
		"u1": column.Uint8, "u2": column.Uint16, "u4": column.Uint32, "u8": column.Uint64,
		"f2": column.Float16, "f4": column.Float32, "f8": column.Float64, "c8": column.Float32, "c16": column.Float64,
	}
)

func parseLeaf(name string) (*dtype, error) {
	match := leafPattern.FindStringSubmatch(name)
	if match == nil {
		return nil, errHeader
	}
	d := &dtype{name: name, values: 1, kind: match[2][0], swapped: match[1] == ">", unit: match[5], step: 1}
	d.size, _ = strconv.Atoi(match[3])
	switch number, isNumber := numbers[match[2]+match[3]]; {
	case d.kind == 'O':
		return nil, errors.New("it holds Python objects, which are pickled, and reading them could run any code. " +
			"Save numbers or strings of a fixed dtype, or write rows of unequal length as Arrow or Parquet lists")
	case isNumber && d.kind == 'c':
		d.t, d.values, d.rank = column.TensorOf(column.Scalar(number), 2), 2, 1
	case isNumber:
		d.t = column.Scalar(number)
	case d.kind == 'S' || d.kind == 'V':
		d.t = column.Scalar(column.Bytes)
	case d.kind == 'U' && d.size <= math.MaxInt32/4:
		d.t, d.size = column.Scalar(column.String), 4*d.size
	case (d.kind == 'M' || d.kind == 'm') && d.size == 8:
		if match[4] != "" {
			d.step, _ = strconv.ParseInt(match[4], 10, 64)
		}
		d.describeTime()
	}
	if d.t == nil {
		return nil, fmt.Errorf("it has the dtype %s, which no column can hold. Convert it with astype, and save it again", name)
	}
	return d, nil
}

// describeTime gives a time the nearest unit that holds it exactly, as from_tensor_slices does.
func (d *dtype) describeTime() {
	kind, unit := column.Timedelta, "s"
	steps := map[string]int64{"W": 7 * 86_400, "D": 86_400, "h": 3600, "m": 60}
	if d.kind == 'M' {
		kind = column.Datetime
		if step, ok := map[string]int64{"Y": 12, "M": 1, "W": 7, "D": 1}[d.unit]; ok {
			unit, steps[d.unit] = "D", step
		}
	}
	if step, ok := steps[d.unit]; ok {
		d.t, d.step = column.TimeOf(kind, unit), d.step*step
	} else if column.TickLength(d.unit) > 0 {
		d.t = column.TimeOf(kind, d.unit)
	}
}
