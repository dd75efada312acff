package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"headrace/arrowio/column"
)

func init() {
	Register(
		Definition{Name: "tuple", Operands: AnyNumber, Op: &tuple{}},
		Definition{Name: "dict", Operands: AnyNumber, Op: &dict{}},
	)
}

// A structure is an Op that arranges the program's outputs. Unlike a value, it lets each have a target of its own.
type structure interface {
	output(c *compiler, n *Node) (output, error)
}

func isStructure(n *Node) bool {
	_, ok := n.Op.(structure)
	return ok
}

var errNotAnOperand = errors.New("an operand cannot be a tuple or dict; apply it to each entry")

type tuple struct{}

func (*tuple) Compile(*Call) (*Value, error) { return nil, errNotAnOperand }

func (*tuple) output(c *compiler, n *Node) (output, error) { return c.entries(n, true, strconv.Itoa) }

type dict struct {
	Names []string `json:"names" expr:"required"`
}

func (o *dict) Check(n *Node) error {
	if len(o.Names) != len(n.Operands) {
		return fmt.Errorf("there are %d names for %d expressions", len(o.Names), len(n.Operands))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(o.Names)))) != len(o.Names) {
		return errors.New("a name is used twice")
	}
	return nil
}

func (*dict) Compile(*Call) (*Value, error) { return nil, errNotAnOperand }

func (o *dict) output(c *compiler, n *Node) (output, error) {
	return c.entries(n, false, func(i int) string { return o.Names[i] })
}

func (c *compiler) entries(n *Node, isTuple bool, name func(int) string) (output, error) {
	out := output{target: -1, entries: make([]output, len(n.Operands))}
	fields := make([]column.Field, len(n.Operands))
	for i, operand := range n.Operands {
		var err error
		if out.entries[i], err = c.output(operand); err != nil {
			return output{}, err
		}
		fields[i] = column.Field{Name: name(i), Type: out.entries[i].typ}
	}
	out.typ = column.StructOf(fields, isTuple)
	return out, nil
}
