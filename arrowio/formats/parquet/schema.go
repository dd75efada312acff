package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
)

// nesting says which entries of the leaves beneath a node make up its slots. An entry starts a slot
// if its repetition level is at most repeats and its definition level is at least present.
type nesting struct {
	repeats byte
	present byte
	defined byte // The definition level from which a slot is not null.
}

func (n nesting) optional() nesting { return nesting{n.repeats, n.present, n.defined + 1} }

func (n nesting) items() nesting { return nesting{n.repeats + 1, n.defined + 1, n.defined + 1} }

// A node is a leaf, a list or a struct, without the groups that Parquet adds to spell a list.
type node struct {
	nesting
	name     string
	typ      *column.Type
	children []*node
	leaf     *leaf

	layout  *fromarrow.Layout // Of a column, if Arrow has a type for it that Parquet lacks.
	inTuple bool              // The column is an entry of a tuple that write_parquet was given.
}

// A leaf is a column as Parquet stores it.
type leaf struct {
	nesting
	number   int // Among the file's leaves.
	physical meta.Type
	width    int // Of a stored value, or 0 for byte arrays. A boolean takes a byte.
	typ      *column.Type
	untyped  bool // The writer saw only nulls.
}

// A schema is shared by the files that have the same.
type schema struct {
	columns []*node
	leaves  int
	classes map[string][]string // The class names of the columns that have any.
}

func (s *schema) column(name string) *node {
	if i := slices.IndexFunc(s.columns, func(n *node) bool { return n.name == name }); i >= 0 {
		return s.columns[i]
	}
	return nil
}

// leaves appends those beneath n, in order.
func (n *node) leaves(to []*leaf) []*leaf {
	if n.leaf != nil {
		return append(to, n.leaf)
	}
	for _, child := range n.children {
		to = child.leaves(to)
	}
	return to
}

// retype makes n's type from its children's.
func (n *node) retype(kind column.Kind) *node {
	switch {
	case n.leaf != nil:
		n.typ = n.leaf.typ
	case kind == column.List:
		n.typ = column.ListOf(n.children[0].typ)
	default:
		n.typ = column.StructOf(fieldsOf(n.children), false)
	}
	return n
}

func fieldsOf(nodes []*node) []column.Field {
	fields := make([]column.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = column.Field{Name: n.name, Type: n.typ}
	}
	return fields
}

// A schemaParser consumes the footer's elements, which list the tree depth first.
type schemaParser struct {
	elements  []meta.SchemaElement
	leaves    int
	int96Unit string
	maxDepth  int
}

func parseSchema(text schemaText, options Options) (*schema, error) {
	p := schemaParser{int96Unit: cmp.Or(options.Int96Unit, "ns"), maxDepth: options.MaxDepth}
	if text.fromSpark {
		p.int96Unit = cmp.Or(options.Int96Unit, "us") // All that Spark keeps, and it uses years such as 9999.
	}
	w := newThriftReader([]byte(text.elements))
	w.wire = wireList
	w.items(func() {
		var e meta.SchemaElement
		w.expect(thrift.Unmarshal(new(thrift.CompactProtocol), w.raw(), &e) == nil)
		p.elements = append(p.elements, e)
	})
	root, err := p.next()
	var columns []*node
	if err = cmp.Or(w.err, err); err == nil {
		columns, err = p.fields(root, nesting{}, 0)
	}
	if err == nil && len(p.elements) > 0 {
		err = errors.New("it has elements that belong to no column")
	}
	if errors.As(err, new(unsupportedError)) {
		return nil, err
	} else if err != nil {
		return nil, formats.Damaged("its schema cannot be read, as %s", err)
	}
	adoptArrowTypes(columns, text.arrow)
	return &schema{columns: columns, leaves: p.leaves}, nil
}

func (p *schemaParser) next() (*meta.SchemaElement, error) {
	if len(p.elements) == 0 {
		return nil, errThriftEnds
	}
	e := &p.elements[0]
	p.elements = p.elements[1:]
	return e, nil
}

// fields parses a group's children. A name that recurs gets .1, .2 and so on, as in pandas.
func (p *schemaParser) fields(group *meta.SchemaElement, at nesting, depth int) (nodes []*node, _ error) {
	seen := map[string]int{}
	for range group.NumChildren.V {
		e, err := p.next()
		if err != nil {
			return nil, err
		}
		n, err := p.field(e, at, depth)
		if err != nil {
			return nil, err
		}
		for n.name = e.Name; seen[n.name] > 0; seen[e.Name]++ {
			n.name = e.Name + "." + strconv.Itoa(seen[e.Name])
		}
		seen[n.name]++
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (p *schemaParser) field(e *meta.SchemaElement, at nesting, depth int) (*node, error) {
	switch e.RepetitionType.V {
	case meta.Optional:
		return p.value(e, at.optional(), depth)
	case meta.Repeated:
		item, err := p.value(e, at.items(), depth+1)
		return listOf(at, item, err)
	}
	return p.value(e, at, depth)
}

func listOf(at nesting, item *node, err error) (*node, error) {
	if err != nil {
		return nil, err
	}
	return (&node{nesting: at, children: []*node{item}}).retype(column.List), nil
}

// maxLevel leaves room for one more list within a byte.
const maxLevel = 250

// value parses an element whose repetition is already counted in at.
func (p *schemaParser) value(e *meta.SchemaElement, at nesting, depth int) (*node, error) {
	switch {
	case depth > p.maxDepth:
		return nil, unsupportedError{fmt.Errorf("%q is nested more than %d deep. Raise max_depth", e.Name, p.maxDepth)}
	case at.defined > maxLevel:
		return nil, unsupportedError{fmt.Errorf("%q is within more than %d optional or repeated groups. Flatten it", e.Name, maxLevel)}
	case e.NumChildren.V <= 0 && !e.Type.Valid:
		return nil, fmt.Errorf("%q has neither a type nor fields", e.Name)
	case e.NumChildren.V <= 0:
		l := &leaf{nesting: at, number: p.leaves}
		p.leaves++
		err := l.describe(e, p.int96Unit)
		return &node{nesting: at, leaf: l, typ: l.typ}, err
	}
	if e.NumChildren.V == 1 && len(p.elements) > 0 && p.elements[0].RepetitionType.V == meta.Repeated {
		switch annotation(e).(type) {
		case *meta.ListType:
			item, err := p.listItem(e.Name, at.items(), depth+1, false)
			return listOf(at, item, err)
		case *meta.MapType:
			item, err := p.listItem(e.Name, at.items(), depth+1, true)
			return listOf(at, item, err)
		}
	}
	children, err := p.fields(e, at, depth+1)
	return (&node{nesting: at, children: children}).retype(column.Struct), err
}

// listItem parses the repeated element of a list or map. Today's writers make that a group around
// the item. Older ones made it the item itself, which the format tells by its shape or its name.
func (p *schemaParser) listItem(list string, at nesting, depth int, isMap bool) (*node, error) {
	repeated, _ := p.next()
	if repeated.NumChildren.V == 1 && len(p.elements) > 0 && p.elements[0].RepetitionType.V != meta.Repeated &&
		(isMap || repeated.Name != "array" && repeated.Name != list+"_tuple") {
		item, _ := p.next()
		return p.field(item, at, depth)
	}
	item, err := p.value(repeated, at, depth)
	if err == nil && isMap && len(item.children) == 2 {
		item.children[0].name, item.children[1].name = "key", "value"
		item.retype(column.Struct)
	}
	return item, err
}
