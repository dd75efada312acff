package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
)

type compiler struct {
	input      *Value
	columns    map[string]int    // The place of each of the input's fields, if it is a dict.
	references map[string]*Value // By path, so that a routine reads each column through one slot.
	shared     map[any]any       // See Shared.
	targets    []*column.Type

	reliesOnMasks bool
}

// A Call is one node as it is compiled.
type Call struct {
	Node     *Node
	Operands []*Value // Nil if the definition Fuses.
	compiler *compiler
}

// Compile compiles a node beneath the call's own. An Op that Fuses uses it for the operand at which its pass begins.
func (c *Call) Compile(n *Node) (*Value, error) { return c.compiler.value(n) }

// Compile checks a tree against the type of one example. Its errors are for the user.
func Compile(t *Tree, in *column.Type) (*Program, error) {
	if t.chain != nil {
		return compileChain(t.chain, in)
	}
	if known, ok := t.programs.Load(in); ok {
		return known.(*Program), nil
	}
	if err := t.Check(); err != nil {
		return nil, err
	}
	c := compiler{input: wholeInput(in), references: map[string]*Value{}, shared: map[any]any{}}
	if !in.Tuple {
		c.columns = make(map[string]int, len(in.Fields))
		for place, f := range slices.Backward(in.Fields) {
			c.columns[f.Name] = place
		}
	}
	root, err := c.output(t.root)
	if err != nil {
		return nil, err
	}
	known, _ := t.programs.LoadOrStore(in, &Program{root: root, targets: c.targets, nodes: len(t.nodes), reliesOnMasks: c.reliesOnMasks})
	return known.(*Program), nil
}

func (c *compiler) output(n *Node) (output, error) {
	if s, ok := n.Op.(structure); ok {
		return s.output(c, n)
	}
	v, err := c.value(n)
	if err != nil {
		return output{}, err
	}
	return c.outputOf(v), nil
}

func (c *compiler) outputOf(v *Value) output {
	out := output{typ: v.Type, target: -1}
	if v.entries != nil {
		for _, entry := range v.entries {
			out.entries = append(out.entries, c.outputOf(entry))
		}
		return out
	}
	if out.eval = v.evaluator(); !v.reference && v.Type.RowWidth() > 0 {
		out.target = len(c.targets)
		c.targets = append(c.targets, v.Type)
		if v.target != nil && *v.target < 0 {
			*v.target = out.target
		}
	}
	return out
}

func (c *compiler) value(n *Node) (v *Value, err error) {
	call := &Call{Node: n, compiler: c}
	if n.definition.Fuses {
		return n.Op.Compile(call)
	}
	call.Operands = make([]*Value, len(n.Operands))
	for i, operand := range n.Operands {
		if call.Operands[i], err = c.value(operand); err != nil {
			return nil, err
		}
	}
	if err = refuseJSON(n.definition.Reads, call.Operands); err == nil {
		v, err = n.Op.Compile(call)
	}
	if err == nil {
		v, err = inheritSampleRate(v, call)
	}
	if err != nil {
		return nil, n.Blame(err)
	}
	return inheritMask(inheritFrames(v, call), call.Operands), nil
}

// refuseJSON keeps the expressions on text from taking a JSON value's spelling for the value.
func refuseJSON(reads Part, operands []*Value) error {
	for _, v := range operands {
		if v.Item().JSON && (reads == Items || reads == OuterAxis && v.Type.Elem == nil) {
			return fmt.Errorf("%s holds JSON values, which expressions cannot look into. Use a function, or %s",
				v, column.DeclareJSON)
		}
	}
	return nil
}
