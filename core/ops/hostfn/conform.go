package hostfn

import (
	"errors"
	"strings"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// DescribeResult records the declared type of a function's results, which may be nil.
func DescribeResult(n *core.Node, declared *column.Type) {
	n.Element = declared
	// A result is a batch only in the dimensions that all its entries have.
	for depth, t := 0, declared; t != nil && depth < n.Depth; depth++ {
		var err error
		if t, err = column.UnstackedType(t); err != nil {
			n.Depth = depth
		}
	}
}

// Conform gives a function's results one type: the declared one, or else that of the first result.
// It runs after the results are back in order, so which one is first never depends on timing.
func Conform(s *core.Scope, results core.Stream, declared *column.Type) core.Stream {
	resultType := s.ResultType()
	var want *column.Type
	cure := "Change the function or its output_signature"
	if declared == nil {
		cure = "The first result fixed the type; pass output_signature= to choose another"
		results = typingBlanks(s, results)
	}
	return core.Each(results, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault != nil {
			emit(c)
			return nil
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			rows := part.Rows(s.Memory)
			defer rows.Release()
			if want == nil && declared != nil {
				// Behind another function, the plan could not tell that a mask passes through this one.
				want = declared.WithMasksOf(rows.Type)
			} else if want == nil {
				want = resultType.Fix(ops.WithUnknownDims(rows.Type), func(t *column.Type) bool {
					first := rows.Slice(0, 1)
					defer first.Release()
					converted, err := column.Convert(s.Memory, &first, t)
					converted.Release()
					return err == nil
				})
			}
			if err := ops.CheckRates(s, rows.Type, want); err != nil {
				return err
			}
			converted, err := column.Convert(s.Memory, &rows, want)
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Reason += ", in the result of " + s.Node.Name + ". " + cure
				if declared == nil && strings.Contains(rows.Type.Notation(), column.JSON().Notation()) {
					bad.Reason += `, in which the dtype "json" takes any value`
				}
				return bad
			}
			emit(ops.Rebatch(s, part, converted))
			return nil
		})
	})
}
