package combine

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Zip yields a tuple of an element of each input, or a dict if Names is given, until one input ends.
// It fails in the slot of any member that has. Batches need not be of one size, so a tuple of them
// is a plain element. Its position is that of each input.
type Zip struct {
	Names []string `json:"names"`
}

// Traits implements core.Op.
func (*Zip) Traits() traits.Set {
	return traits.Set{Flow: traits.Zip, Index: traits.WrapsFetch, Ranks: traits.PositionsAlike, Split: traits.SplitAligned}
}

// Describe implements core.Op.
func (z *Zip) Describe(n *core.Node) error {
	if z.Names != nil && len(slices.Compact(slices.Sorted(slices.Values(z.Names)))) != len(n.Inputs) || len(z.Names) > len(n.Inputs) {
		return fmt.Errorf("names is %q; it must have a different name for each of the %d datasets", z.Names, len(n.Inputs))
	}
	members := make([]*column.Type, len(n.Inputs))
	n.Length = core.Infinite
	for i, input := range n.Inputs {
		members[i] = input.Element
		if input.Length >= 0 && (n.Length < 0 || input.Length < n.Length) {
			n.Length = input.Length
		}
	}
	if n.Length != 0 && ops.AnyLength(n.Inputs, core.UnknownLength) {
		n.Length = core.UnknownLength
	}
	n.Element, n.Depth = z.typeOf(members), 0
	if nesting(n.Element) > mostNesting {
		return fmt.Errorf("its elements would be nested more than %d deep. Give all the datasets to one zip()", mostNesting)
	}
	n.Identify("steps %v, names=%q", n.Wiring(), z.Names)
	return nil
}

// mostNesting is about as deep as Python can take an element apart within its limit on recursion.
const mostNesting = 240

func nesting(t *column.Type) (depth int) {
	for i := 0; t != nil && i < len(t.Fields); i++ {
		depth = max(depth, 1+nesting(t.Fields[i].Type))
	}
	return depth
}

// typeOf returns nil if any member's type is not known.
func (z *Zip) typeOf(members []*column.Type) *column.Type {
	if slices.Contains(members, nil) {
		return nil
	}
	fields := make([]column.Field, len(members))
	for i, t := range members {
		if fields[i] = (column.Field{Name: strconv.Itoa(i), Type: t}); z.Names != nil {
			fields[i].Name = z.Names[i]
		}
	}
	return column.StructOf(fields, z.Names == nil)
}

// Index implements core.Indexer.
func (z *Zip) Index(s *core.Scope) core.Index {
	tables, joint := joinIndices(s)
	joint.RowBytes = 0
	for _, table := range tables {
		joint.RowBytes += table.RowBytes
	}
	joint.Fetch = func(rows []int64, emit core.Emit) {
		inputs := make(joinedInputs, len(tables))
		for i, table := range tables {
			var fetched []*core.Chunk
			table.Fetch(rows, func(c *core.Chunk) { fetched = append(fetched, c) })
			inputs[i] = core.NewCursor(core.StreamOf(fetched...), nil)
		}
		stream := &zipStream{inputs, z, s}
		defer stream.Close()
		for c, err := stream.Next(); err == nil; c, err = stream.Next() {
			emit(c)
		}
	}
	return joint
}

// Open implements core.Op.
func (z *Zip) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, z.Index(s), at)
	}
	inputs, err := readInputs(s, at, nil)
	return &zipStream{inputs, z, s}, err
}

type zipStream struct {
	joinedInputs
	op    *Zip
	scope *core.Scope
}

func (z *zipStream) Next() (*core.Chunk, error) {
	n, rowBytes := math.MaxInt, 1
	for _, input := range z.joinedInputs {
		head, first, err := input.Peek()
		if err != nil {
			return nil, err
		}
		n, rowBytes = min(n, head.Len()-first), rowBytes+head.Size()/head.Len()
	}
	// The chunks of many inputs would add up to a very large one, which the next step may copy whole.
	n = min(n, int(z.scope.JobBytes()/2)/rowBytes+1)
	parts, marks := make([]*core.Chunk, len(z.joinedInputs)), make([]core.Mark, len(z.joinedInputs))
	for i, input := range z.joinedInputs {
		part, _ := input.Take(n)
		parts[i] = ops.Unbatched(z.scope, part, z.scope.Node.Inputs[i].Element)
		marks[i] = part.Mark
	}
	out := z.pair(parts)
	out.Mark = func(element int) *core.Position {
		at := &core.Position{Inputs: make([]*core.Position, len(marks))}
		for i, mark := range marks {
			at.Inputs[i] = mark(element)
		}
		return at
	}
	return out, nil
}

// pair consumes chunks of one length. Each element has the origin of its first member.
func (z *zipStream) pair(parts []*core.Chunk) *core.Chunk {
	defer core.ReleaseAll(parts)
	out, n := &core.Chunk{}, parts[0].Len()
	if failed := slices.IndexFunc(parts, func(c *core.Chunk) bool { return c.Fault != nil }); failed >= 0 {
		return parts[failed].Retain()
	}
	var tags []core.Tag
	out.Tags, tags = core.MakeTags(z.scope.Memory, n)
	copy(tags, parts[0].Examples())
	members := make([]*column.Type, len(parts))
	for i, part := range parts {
		members[i], out.Data.Children = part.Data.Type, append(out.Data.Children, part.Data.Retain())
		for row, member := range part.Examples() {
			tags[row] = tags[row].Derived(member.Key)
		}
	}
	out.Data.Type, out.Data.Len = z.op.typeOf(members), n
	return out
}
