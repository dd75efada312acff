// Package expr compiles column expressions against the type of one example, and runs them over
// many examples at a time.
//
// Compiling turns each node of a Tree into a value. Elementwise values stay unevaluated until
// something needs their column, and are then fused into one routine for the C machine in
// machine.h. Neighbouring image steps become one image.Program.
package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"headrace/core/media/image"
)

// A Tree is a parsed expression, or tuples and dicts of them. docs/expressions.md gives its JSON.
type Tree struct {
	root     *node
	chain    []*Tree  // Set by After: the trees to apply in turn. root is the last one's.
	programs sync.Map // By input type, so that no epoch compiles again.
}

type node struct {
	op      string
	args    []*node
	written map[string]json.RawMessage // The options as given.
	options
	step image.Step
}

// options holds the named arguments of every operation other than the image steps.
type options struct {
	Path              []key
	Key               key
	Names             []string
	Value, Fill       literal
	Boundaries        literal
	Vocabulary        literal
	DType             string
	Shape, Axes       []int
	Start, Stop, Step *int
	N, Depth          int
	Default, Seed     *int64
	Draw              *int
}

// A key is a name in a dict, or a position in a tuple, list or tensor.
type key struct {
	name       string
	position   int
	positional bool
}

func (k *key) UnmarshalJSON(text []byte) error {
	if text[0] == 'n' {
		return errors.New("expected a name or a position")
	}
	if k.positional = text[0] != '"'; k.positional {
		return json.Unmarshal(text, &k.position)
	}
	return json.Unmarshal(text, &k.name)
}

func (k key) String() string {
	if k.positional {
		return strconv.Itoa(k.position)
	}
	return strconv.Quote(k.name)
}

// UnmarshalJSON rejects unknown operations and arguments.
func (t *Tree) UnmarshalJSON(text []byte) (err error) {
	t.root, err = parse(text)
	return err
}

func parse(text []byte) (*node, error) {
	n := new(node)
	if json.Unmarshal(text, &n.written) != nil || json.Unmarshal(n.written["op"], &n.op) != nil {
		return nil, fmt.Errorf(`%.60s is not an expression; write an object such as {"op":"col","path":["x"]}`, text)
	}
	op, known := operations[n.op]
	if !known {
		return nil, fmt.Errorf("there is no expression %q; there are %s",
			n.op, strings.Join(slices.Sorted(maps.Keys(operations)), ", "))
	}
	var args []json.RawMessage
	if list, ok := n.written["args"]; ok && json.Unmarshal(list, &args) != nil {
		return nil, fmt.Errorf(`%s: "args" must be a list of expressions`, n.op)
	}
	if op.arity != anyNumber && len(args) != op.arity {
		return nil, fmt.Errorf(`%s takes %d in "args", and has %d`, n.op, op.arity, len(args))
	}
	delete(n.written, "op")
	delete(n.written, "args")
	if err := n.parseOptions(op); err != nil {
		return nil, err
	}
	for _, text := range args {
		arg, err := parse(text)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, arg)
	}
	return n, nil
}

func (n *node) parseOptions(op operation) error {
	allowed := strings.Fields(op.required + " " + op.optional)
	for _, name := range slices.Sorted(maps.Keys(n.written)) {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("%s has no argument %q; it takes %q", n.op, name, allowed)
		}
		text := n.written[name]
		if string(text) == "null" {
			delete(n.written, name)
			continue
		}
		var into any = &n.options
		if image.IsOp(n.op) && name != "seed" && name != "draw" {
			into = &n.step
		}
		if err := json.Unmarshal(fmt.Appendf(nil, `{%q:%s}`, name, text), into); err != nil {
			if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
				err = fmt.Errorf("expected %s", mismatch.Type)
			}
			return fmt.Errorf("%s: %s cannot be %.60s: %w", n.op, name, text, err)
		}
	}
	for name := range strings.FieldsSeq(op.required) {
		if n.written[name] == nil {
			return fmt.Errorf("%s needs the argument %q", n.op, name)
		}
	}
	n.step.Op = n.op
	return nil
}

// nodes lists the tree with operands first, which is the order of a chain of method calls.
func (t *Tree) nodes() (all []*node) {
	var visit func(*node)
	visit = func(n *node) {
		for _, arg := range n.args {
			visit(arg)
		}
		all = append(all, n)
	}
	if t.root != nil {
		visit(t.root)
	}
	return all
}

// Check reports the mistakes that can be found without the input's type.
func (t *Tree) Check() error {
	if t.root == nil {
		return errors.New("the expression is missing")
	}
	for _, n := range t.nodes() {
		op := operations[n.op]
		if op.check != nil {
			if err := op.check(n); err != nil {
				return n.blame(err)
			}
		}
		if !op.structure && slices.ContainsFunc(n.args, func(arg *node) bool { return operations[arg.op].structure }) {
			return n.blame(errors.New("an operand cannot be a tuple or dict; apply it to each entry"))
		}
	}
	return nil
}

// blame puts the operation's name before an error. Package image has done so already.
func (n *node) blame(err error) error {
	if n.op == "col" || strings.Contains(err.Error(), n.op) && image.IsOp(n.op) {
		return err
	}
	return fmt.Errorf("%s: %w", n.op, err)
}

// Columns returns the top-level fields that the tree reads. If all is set, it needs every one.
func (t *Tree) Columns() (names []string, all bool) {
	for _, n := range t.nodes() {
		switch {
		case n.op == "with_columns", n.op == "col" && (len(n.Path) == 0 || n.Path[0].positional):
			all = true
		case n.op == "col" && !slices.Contains(names, n.Path[0].name):
			names = append(names, n.Path[0].name)
		}
	}
	return names, all
}
