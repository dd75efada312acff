package ragged

import (
	"encoding/json"
	"strconv"

	"headrace/arrowio/column"
)

// ignoredLabel is noLabel as a plan writes it.
var ignoredLabel = json.RawMessage(strconv.Itoa(noLabel))

// ignoresLabels reports whether a model's labels are padded with noLabel, unless they have a value of their own.
// If nothing shows that the batch is for such a model, they are padded as tf.data does it.
func (p Padding) ignoresLabels() bool { return p.ForModel || len(p.Masks) > 0 }

// TeachesPadding reports whether elements of type t look like a model's arguments, and their labels would be padded
// with a value that was not chosen for them, and that the model would learn.
func (p Padding) TeachesPadding(t *column.Type) bool {
	return p.lacksLabelValue(t) && !p.ignoresLabels() && string(p.Values) != string(ignoredLabel)
}

// lacksLabelValue reports whether t has input_ids, and labels of a varying length that Values does not name.
func (p Padding) lacksLabelValue(t *column.Type) bool {
	if t.Kind != column.Struct || t.FieldIndex(inputIDs) < 0 || t.FieldIndex(labelsName) < 0 {
		return false
	}
	labels := t.Fields[t.FieldIndex(labelsName)].Type
	values, _ := entriesOf("padding_values", p.Values, t) // build reports a mistake.
	return labels.Elem != nil && labels.Elem.Kind.Integer() && !labels.FixedShape() && isNull(values[labelsName])
}
