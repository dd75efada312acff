package batch

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ragged"
)

// An axisCheckedStream passes its input on, until a ragged.AxisCheck shows that the plan is wrong.
type axisCheckedStream struct {
	core.Stream
	step      string
	padderFor func(*column.Type) (*ragged.Padder, error)
	check     ragged.AxisCheck
}

func (s *axisCheckedStream) Next() (*core.Chunk, error) {
	c, err := s.Stream.Next()
	var mistake error
	if errors.Is(err, io.EOF) {
		mistake = s.check.End()
	} else if err == nil && c.Fault == nil {
		if padder, _ := s.padderFor(c.Data.Type); padder != nil { // Screening has reported any error.
			if mistake = s.check.Add(padder, &c.Data); mistake != nil {
				c.Release()
			}
		}
	}
	if mistake != nil {
		return nil, core.Errorf(core.PlanError, "%s: %s.", s.step, mistake)
	}
	return c, err
}
