package jsonl

import (
	"bytes"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/textvalue"
	"headrace/arrowio/mem"
)

// A node builds the column for one place in the records.
type node struct {
	after prediction // What followed this field last time.
	skip  bool       // It is a field that columns= leaves out, and has no builder.
	textvalue.Builder

	typeNode *typeNode
	depth    int // How many objects and arrays it lies inside.
	item     *node
	size     int // The length of a tensor's first axis.
	first    prediction
	fields   []*node
	byName   map[string]*node
}

// A prediction names an object's next field. Writers repeat themselves, so one comparison with the
// text that led up to the value last time, such as `, "name": `, stands for all the lexing of it.
type prediction struct {
	field *node
	lead
}

// A lead is the text between two values of an object.
type lead struct {
	words, masks [2]uint64
	text         []byte
}

func (g *lead) learn(data []byte, from, to int) {
	g.text = append(g.text[:0], data[from:to]...)
	for k := range g.words {
		g.masks[k] = 1<<(8*max(0, to-from-8*k)) - 1
		g.words[k] = textvalue.Word(data, from+8*k) & g.masks[k]
	}
}

func (g *lead) startsRight(data []byte, i int) bool {
	return (textvalue.Word(data, i)&g.masks[0]^g.words[0])|(textvalue.Word(data, i+8)&g.masks[1]^g.words[1]) == 0
}

func (g *lead) endsRight(data []byte, i int) bool {
	return len(g.text) <= 16 || bytes.HasPrefix(data[i:], g.text)
}

func newNode(s *typeNode, t *column.Type, depth int) *node {
	n := &node{typeNode: s, depth: depth, Builder: textvalue.NewBuilder(textvalue.Spec{Type: t, Declared: s.takesAnySpelling(t), Point: '.'})}
	switch t.Kind {
	case column.List:
		n.item = newNode(s.Item, t.Elem, depth+1)
	case column.Tensor:
		n.item, n.size = newNode(s.Item, column.TensorOf(t.Elem, t.Shape[1:]...), depth+1), t.Shape[0]
	case column.Struct:
		n.byName = make(map[string]*node, len(t.Fields))
		for i, f := range t.Fields {
			n.fields = append(n.fields, newNode(s.byName[f.Name], f.Type, depth+1))
			n.byName[f.Name] = n.fields[i]
		}
	}
	return n
}

func (n *node) addNull() {
	n.AddNull()
	for _, f := range n.fields {
		f.addNull()
	}
	for range n.size {
		n.item.addNull()
	}
}

// truncate keeps the first rows, and drops all that a later one has left among the children.
func (n *node) truncate(rows int) {
	n.Truncate(rows)
	for _, f := range n.fields {
		f.truncate(rows)
	}
	switch n.Kind {
	case column.List:
		n.item.truncate(n.End())
	case column.Tensor:
		n.item.truncate(rows * n.size)
	}
}

func (n *node) finish(a *mem.Account) column.Column {
	c := n.Finish(a)
	if n.item != nil {
		items := n.item.finish(a)
		if c.Children = []column.Column{items}; n.Kind == column.Tensor && n.item.Kind == column.Tensor {
			items.Valid.Release()
			c.Children = items.Children
		}
	}
	for _, f := range n.fields {
		c.Children = append(c.Children, f.finish(a))
	}
	return c
}

// width returns how many values a null takes.
func (n *node) width() int {
	total := 1
	for _, f := range n.fields {
		total += f.width()
	}
	if n.Kind == column.Tensor {
		total += n.size * n.item.width()
	}
	return total
}
