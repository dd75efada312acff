package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Tree is a parsed expression, or tuples and dicts of them. docs/internals/expressions.md gives its JSON.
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
	if t.root, err = t.parse(text, json.NewDecoder(bytes.NewReader(text))); err != nil {
		return err
	}
	t.placeDraws()
	for i := 0; i < len(t.nodes) && t.mistake == nil; i++ {
		n := t.nodes[i]
		t.mistake = n.check()
		if checker, ok := n.Op.(UseChecker); ok && t.mistake == nil {
			t.mistake = checker.CheckUse(n, t)
		}
	}
	return nil
}

// parse reads the next expression of a text from its decoder. Operands are read as they come, so a large argument
// is not scanned again for each expression around it.
func (t *Tree) parse(text []byte, in *json.Decoder) (*Node, error) {
	start := bytes.TrimLeft(text[in.InputOffset():], ", \t\r\n")
	notAnExpression := func() error {
		var whole json.RawMessage
		_ = json.NewDecoder(bytes.NewReader(start)).Decode(&whole) // The text is valid JSON.
		return fmt.Errorf(`%.60s is not an expression; write an object such as {"op":"col","path":["x"]}`, whole)
	}
	if open, _ := in.Token(); open != json.Delim('{') {
		return nil, notAnExpression()
	}
	written := map[string]json.RawMessage{}
	var operands []*Node
	for in.More() {
		key, _ := in.Token()
		if key == "args" && bytes.HasPrefix(bytes.TrimLeft(text[in.InputOffset():], ": \t\r\n"), []byte("[")) {
			var err error
			if operands, err = t.parseOperands(text, in); err != nil {
				return nil, err
			}
			continue
		}
		var value json.RawMessage
		if err := in.Decode(&value); err != nil {
			return nil, err
		}
		written[fmt.Sprint(key)] = value
	}
	var name string
	if _, err := in.Token(); err != nil || json.Unmarshal(written["op"], &name) != nil {
		return nil, notAnExpression()
	}
	return t.add(name, written, operands)
}

func (t *Tree) parseOperands(text []byte, in *json.Decoder) (operands []*Node, err error) {
	for _, err = in.Token(); err == nil && in.More(); {
		var operand *Node
		operand, err = t.parse(text, in)
		operands = append(operands, operand)
	}
	if err == nil {
		_, err = in.Token()
	}
	return operands, err
}

// add binds an expression's named arguments, and lists it after its operands.
func (t *Tree) add(name string, written map[string]json.RawMessage, operands []*Node) (*Node, error) {
	d := definitions[name]
	if d == nil {
		return nil, fmt.Errorf("there is no expression %q; there are %s",
			name, strings.Join(slices.Sorted(maps.Keys(definitions)), ", "))
	}
	if other, ok := written["args"]; ok && string(other) != "null" {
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
	n := &Node{Op: op, Operands: operands, definition: d, empty: emptyArguments(written)}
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
