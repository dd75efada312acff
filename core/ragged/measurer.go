package ragged

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

// A Measurer measures one column of each element.
type Measurer struct {
	Counts bool // The lengths are whole numbers, and not such as seconds.

	choice  ColumnRef
	typ     *column.Type // Of the column.
	program *expr.Program
	padder  *Padder // Of the column, if its length axis is not the first.
}

// Measurer returns what measures p.Measured in elements of type t, with lengths of kind Int64 or Float64. A column of
// integers is itself the length, and for Float64 so is one of floats.
func (p Padding) Measurer(t *column.Type, kind column.Kind) (*Measurer, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	choice := *p.Measured
	found, err := choice.find(t)
	if err != nil {
		return nil, err
	}
	own, length, numbers := found.Type().Kind, choice.expression(), "integers"
	if kind.Float() {
		numbers = "numbers"
	}
	if given := own.Integer() || own.Float() && kind.Float(); !given {
		length = `{"op":"length","axis":0,"args":[` + length + `]}`
	}
	program, err := compile(t, `{"op":"cast","dtype":"%s","args":[%s]}`, kind, length)
	if err != nil {
		return nil, fmt.Errorf("%s is %s, which has no length. Choose a list, a tensor, text, or %s that "+
			"give the length", choice.subject(), found.Type(), numbers)
	}
	whole, err := p.For(t)
	if err != nil {
		return nil, err
	}
	m := &Measurer{Counts: !own.Float(), choice: choice, typ: found.Type(), program: program}
	if columns := whole.columns(t); columns != nil && columns[choice.index(t)].axis > 0 {
		m.padder = columns[choice.index(t)]
	}
	return m, nil
}

// Lengths returns a number for each row, or a column.RowError for one that has no length.
func (m *Measurer) Lengths(a *mem.Account, rows *column.Column) (column.Column, error) {
	lengths, err := m.program.Run(a, rows, nil, nil)
	if row := firstNull(&lengths); row >= 0 {
		lengths.Release()
		return column.Column{}, m.Blame(row, "is null, so it has no length"+nullCure)
	}
	if err != nil || m.padder == nil {
		return lengths, err
	}
	lengths = column.Own(a, lengths)
	shape := make([]int, len(m.padder.sizes))
	for row := range rows.Len {
		clear(shape)
		measure(rows, m.padder.path, row, row+1, shape) // The padder's Check blames a null within the row.
		if length := shape[m.padder.axis]; lengths.Type.Kind.Float() {
			mem.View[float64](lengths.Data)[row] = float64(length)
		} else {
			mem.View[int64](lengths.Data)[row] = int64(length)
		}
	}
	return lengths, nil
}

// PerSecond returns the length of a second of the measured column. A column of numbers is taken to hold seconds.
func (m *Measurer) PerSecond() (float64, error) {
	axis, perSecond, ok := m.typ.TimeAxis()
	switch {
	case m.typ.Kind.Numeric():
		return 1, nil
	case !ok:
		return 0, fmt.Errorf("%s is %s, which has no sample rate to give its seconds. Choose decoded audio or its features, "+
			"mark a function's result with as_audio(), or measure a column of seconds", m.choice.subject(), m.typ)
	case m.padder == nil && axis > 0 || m.padder != nil && m.padder.axis != axis:
		return 0, fmt.Errorf("in %s time runs along axis %d, so seconds cannot be taken along another. Leave axis out", m.choice.subject(), axis)
	}
	return perSecond, nil
}

// Blame returns the column.RowError for a row of the measured column.
func (m *Measurer) Blame(row int, reason string) error {
	return &column.RowError{Row: row, Field: m.choice.field(), Reason: reason}
}
