package ragged

import (
	"encoding/json"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

// A packedColumn is the tokens, or a column that is aligned with them.
type packedColumn struct {
	ref      ColumnRef
	lists    *expr.Program
	item     *column.Type
	eos, pad []byte // As int64 for the labels of a model, and otherwise as items. eos is nil if there is none.
}

func (c *packedColumn) width() int { return c.item.Kind.Width() }

// columnAt checks one of the columns against elements of type t.
func (p *Packing) columnAt(place int, t *column.Type) (c packedColumn, err error) {
	c.ref = p.Columns[place]
	if c.lists, err = c.ref.find(t); err != nil {
		return c, err
	}
	document, isLabels := c.lists.Type(), place == p.givenLabels()
	holds, wanted := column.Kind.Numeric, "numbers"
	if place == 0 || isLabels && p.Style == HuggingFace {
		holds, wanted = column.Kind.Integer, "integers"
	}
	if document.Elem == nil || len(document.Shape) > 1 || !holds(document.Elem.Kind) {
		return c, fmt.Errorf("%s is %s; it must be a list or 1-D tensor of %s%s", c.ref.subject(), document, wanted, cureFor(document))
	}
	c.item = column.Scalar(document.Elem.Kind)

	stored := c.item
	pad := p.Pad.of(p.Columns, place)
	if isLabels && p.Style == HuggingFace {
		if stored = column.Scalar(column.Int64); pad != nil && string(pad) != string(ignoredLabel) {
			return c, fmt.Errorf(`pad has %s for "labels", which a model would learn. Leave it out, and they are padded with %d`, pad, noLabel)
		}
	}
	if pad == nil && isLabels {
		pad = ignoredLabel
	}
	if c.pad = make([]byte, stored.Kind.Width()); pad != nil {
		if c.pad, err = c.constant("pad", pad, stored, place); err != nil {
			return c, err
		}
	}
	if p.EOS == nil {
		return c, nil
	}
	eos := p.EOS.of(p.Columns, place)
	if eos == nil && isLabels {
		eos = p.EOS.of(p.Columns, 0)
	}
	if eos == nil {
		return c, fmt.Errorf("eos has no value for %s. Give each column its own, as in eos={%s: 2, ...}", c.ref.subject(), p.Columns[0])
	}
	c.eos, err = c.constant("eos", eos, stored, place)
	return c, err
}

func (c *packedColumn) constant(argument string, literal json.RawMessage, t *column.Type, place int) ([]byte, error) {
	value, err := constant(literal, t)
	switch {
	case err == nil:
		return value, nil
	case place == 0:
		return nil, fmt.Errorf("%s: %w, the type of the tokens. Cast them to a wider one first", argument, err)
	}
	return nil, fmt.Errorf("%s: %w, the type of %s. Give it another value, or cast it first", argument, err, c.ref.subject())
}

func cureFor(document *column.Type) string {
	switch {
	case document.Kind == column.String || document.Kind == column.Bytes:
		return ". Tokenize it first, as col(...).tokenize(tokenizer) does"
	case document.Elem != nil && (len(document.Shape) > 1 || document.Elem.Elem != nil):
		return ". If these are batches of documents, unbatch() them first"
	}
	return ""
}

// checkLabelsKept refuses to make a model's labels from the tokens where the elements have their own, which
// usually leave the prompts out of the loss.
func (p *Packing) checkLabelsKept(t *column.Type) error {
	if p.Style != HuggingFace || t.Kind != column.Struct || p.Columns.index(labelsName) >= 0 {
		return nil
	}
	if f := t.FieldIndex(labelsName); f < 0 || t.Fields[f].Type.Elem == nil {
		return nil
	}
	return fmt.Errorf(`the elements have "labels", which would be replaced, so the model would learn every token, prompts `+
		`included. To keep them, pack [%s, "labels"]. To learn every token, call select(%[1]s) first`, p.Columns[0])
}

// take returns the column's lists in rows, or a column.RowError for one with a null.
func (c *packedColumn) take(a *mem.Account, rows *column.Column) (column.Column, error) {
	lists, err := c.lists.Run(a, rows, nil, nil)
	if err != nil {
		return lists, err
	}
	row, reason := firstNull(&lists), "is null"
	if row < 0 && lists.Children[0].Valid.Present() {
		tokens := lists.Values()
		if item := firstNull(&tokens); item >= 0 {
			row, reason = lists.RowOfItem(item), "holds a null token"
		}
		tokens.Release()
	}
	if row >= 0 {
		lists.Release()
		return column.Column{}, &column.RowError{Row: row, Field: c.ref.field(), Reason: reason + nullCure}
	}
	return lists, nil
}

// checkAligned returns a column.RowError for the first of the column's lists that is not as long as its tokens.
func (c *packedColumn) checkAligned(lists, tokens *column.Column, tokensRef ColumnRef) error {
	for row := range lists.Len {
		if own, want := lengthAt(lists, row), lengthAt(tokens, row); own != want {
			return &column.RowError{Row: row, Field: c.ref.field(), Reason: fmt.Sprintf("has length %d, but field %s has length "+
				"%d. Columns that are packed together need a value for each token", own, tokensRef.field(), want)}
		}
	}
	return nil
}

func lengthAt(lists *column.Column, row int) int {
	from, to := lists.Span(row, row+1)
	return to - from
}
