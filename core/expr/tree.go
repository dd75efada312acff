package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Tree is a parsed expression, or tuples and dicts of them. docs/expressions.md gives its JSON.
type Tree struct {
	root     *Node
	nodes    []*Node
	mistake  error    // What Check reports.
	chain    []*Tree  // Set by After: the trees to apply in turn. root and nodes are the last one's.
	programs sync.Map // By input type, so that no epoch compiles again.
}

// A Node is one expression of a Tree. It does not change once the tree is parsed.
type Node struct {
	Op         Op
	Operands   []*Node
	definition *definition
	empty      map[string]string // The text of each argument that was given as an empty list or string.
}

// Name returns the expression's name in a plan.
func (n *Node) Name() string { return n.definition.Name }

// Blame puts the expression's name before an error.
func (n *Node) Blame(err error) error { return fmt.Errorf("%s: %w", n.Name(), err) }

// UnmarshalJSON rejects unknown expressions and arguments.
func (t *Tree) UnmarshalJSON(text []byte) (err error) {
	if t.root, err = t.parse(text); err != nil {
		return err
	}
	t.placeDraws()
	for i := 0; i < len(t.nodes) && t.mistake == nil; i++ {
		t.mistake = t.nodes[i].check()
	}
	return nil
}

func (t *Tree) parse(text []byte) (*Node, error) {
	var written map[string]json.RawMessage
	var name string
	if json.Unmarshal(text, &written) != nil || json.Unmarshal(written["op"], &name) != nil {
		return nil, fmt.Errorf(`%.60s is not an expression; write an object such as {"op":"col","path":["x"]}`, text)
	}
	d := definitions[name]
	if d == nil {
		return nil, fmt.Errorf("there is no expression %q; there are %s",
			name, strings.Join(slices.Sorted(maps.Keys(definitions)), ", "))
	}
	var operands []json.RawMessage
	if list, ok := written["args"]; ok && json.Unmarshal(list, &operands) != nil {
		return nil, fmt.Errorf(`%s: "args" must be a list of expressions`, name)
	}
	if d.Operands != AnyNumber && len(operands) != d.Operands {
		return nil, fmt.Errorf(`%s takes %d in "args", and has %d`, name, d.Operands, len(operands))
	}
	delete(written, "op")
	delete(written, "args")
	op, err := d.bind(written)
	if err != nil {
		return nil, err
	}
	n := &Node{Op: op, Operands: make([]*Node, len(operands)), definition: d, empty: emptyArguments(written)}
	for i, text := range operands {
		if n.Operands[i], err = t.parse(text); err != nil {
			return nil, err
		}
	}
	t.nodes = append(t.nodes, n)
	return n, nil
}

func (n *Node) check() error {
	if checker, ok := n.Op.(Checker); ok {
		if err := checker.Check(n); err != nil && n.definition.Fuses {
			return err
		} else if err != nil {
			return n.Blame(err)
		}
	}
	if d := n.Draws(); d != nil && d.Seed != nil && d.Draw != nil {
		return n.Blame(errors.New(`it takes "seed" or "draw", not both; steps with one seed share their draw already`))
	}
	if !isStructure(n) && slices.ContainsFunc(n.Operands, isStructure) {
		return n.Blame(errNotAnOperand)
	}
	return nil
}

// Check reports the mistakes that can be found without the input's type.
func (t *Tree) Check() error {
	if t.root == nil {
		return errors.New("the expression is missing")
	}
	return t.mistake
}

// Nodes lists the tree with operands first, which is the order of a chain of method calls. The caller must not change it.
func (t *Tree) Nodes() []*Node { return t.nodes }

// Decodes reports whether any of the expressions decodes files.
func (t *Tree) Decodes() bool {
	return slices.ContainsFunc(t.nodes, func(n *Node) bool { return n.definition.Decodes })
}
