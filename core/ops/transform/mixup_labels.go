package transform

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	_ "headrace/core/expr/numbers" // For cast.
)

// softLabelType returns the type of a label as a weight for each class. Its error completes a sentence about the column.
func softLabelType(label *column.Type, classes *int) (*column.Type, error) {
	weights := label.Kind == column.Tensor && len(label.Shape) == 1 && label.Elem.Kind.Numeric()
	switch {
	case !weights && !label.Kind.Integer():
		return nil, fmt.Errorf("is %s; a label must be an integer, or a vector with a weight for each class, as one_hot() gives", label)
	case !weights && classes == nil:
		return nil, errors.New("holds class numbers, so the count of classes is needed. Pass num_classes=")
	case classes == nil:
		return column.TensorOf(column.Scalar(column.Float32), label.Shape[0]), nil
	case weights && label.Shape[0] != *classes && label.Shape[0] != column.Unknown:
		return nil, fmt.Errorf("has weights for %d classes, and num_classes is %d. Leave num_classes out", label.Shape[0], *classes)
	}
	return column.TensorOf(column.Scalar(column.Float32), *classes), nil
}

// softLabels returns a new column of the labels as weights of type t, with a share of each spread over all classes.
func softLabels(a *mem.Account, labels *column.Column, t *column.Type, smoothing float64) (soft column.Column, err error) {
	if bad := firstWithNull(labels); bad != nil {
		return soft, bad
	} else if labels.Type.Kind != column.Tensor {
		soft, err = oneHot(a, labels, t)
	} else {
		soft, err = asWeights(a, labels, t)
	}
	if err != nil || smoothing == 0 || soft.Len == 0 {
		return soft, err
	}
	weights := mem.View[float32](soft.Children[0].Data)
	spread := smoothing / float64(len(weights)/soft.Len)
	for i, weight := range weights {
		weights[i] = float32(float64(float64(weight)*(1-smoothing)) + spread)
	}
	return soft, nil
}

// toFloat32 rounds, where column.Convert would refuse to.
var toFloat32 = sync.OnceValue(func() *expr.Tree {
	var tree expr.Tree
	_ = tree.UnmarshalJSON([]byte(`{"op": "cast", "dtype": "float32", "args": [{"op": "col"}]}`)) // It is valid.
	return &tree
})

func asWeights(a *mem.Account, labels *column.Column, t *column.Type) (weights column.Column, err error) {
	cast, err := expr.Compile(toFloat32(), labels.Type)
	if err != nil {
		return weights, err
	}
	rounded, err := cast.Run(a, labels, nil, nil)
	if err != nil {
		return weights, err
	}
	defer rounded.Release()
	if weights, err = column.Convert(a, &rounded, t); err != nil {
		return weights, err
	}
	return column.Own(a, weights), nil
}

func oneHot(a *mem.Account, labels *column.Column, t *column.Type) (column.Column, error) {
	numbers, err := column.Convert(a, labels, column.Scalar(column.Int64))
	if err != nil {
		return numbers, err
	}
	defer numbers.Release()
	classes := t.Shape[0]
	for row, number := range mem.View[int64](numbers.Data) {
		if number < 0 || number >= int64(classes) {
			return column.Column{}, &column.RowError{Row: row, Reason: fmt.Sprintf(
				"is %d, and with num_classes=%d a label must be from 0 to %d. Correct num_classes, or filter such examples out", number, classes, classes-1)}
		}
	}
	if err := a.Claim(labels.Len * t.RowWidth()); err != nil {
		return column.Column{}, err
	}
	soft := column.Make(a, t, labels.Len)
	weights := mem.View[float32](soft.Flat().Data)
	clear(weights)
	for row, number := range mem.View[int64](numbers.Data) {
		weights[row*classes+int(number)] = 1
	}
	return soft, nil
}

// firstWithNull blames the first of a batch's numbers or tensors that is null or holds a null.
func firstWithNull(c *column.Column) *column.RowError {
	row := bytes.IndexByte(c.Valid.Bytes, 0)
	if row < 0 && c.Type.Kind == column.Tensor {
		items := c.Values()
		defer items.Release()
		if item := bytes.IndexByte(items.Valid.Bytes, 0); item >= 0 {
			row = item / (items.Len / c.Len)
		}
	}
	if row < 0 {
		return nil
	}
	return &column.RowError{Row: row, Reason: "has a null, which cannot be mixed. Replace nulls with fill_null(), or filter them out before batch()"}
}
