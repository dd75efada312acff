package core

import (
	"encoding/json"
	"errors"
)

// A position is written as nested objects, unless it is deeper than this. JSON libraries recurse, and
// some stop at 100 levels, of which each position takes two. A deeper one is a flat list.
const mostNestedDepth = 32

// mostListedDepth is beyond any plan, and keeps a forged list from using up the stack.
const mostListedDepth = 1 << 20

type nestedPosition struct {
	Counts []int64           `json:"n,omitempty"`
	Inputs []*nestedPosition `json:"in,omitempty"`
	Files  string            `json:"files,omitempty"`
	Saved  []byte            `json:"saved,omitempty"`
}

// In a list, each position is followed by those of its inputs, depth first.
type listedPosition struct {
	Counts []int64 `json:"n,omitempty"`
	Inputs int     `json:"inputs,omitempty"`
	Files  string  `json:"files,omitempty"`
	Saved  []byte  `json:"saved,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (p *Position) MarshalJSON() ([]byte, error) {
	if p.readNested || !p.deeperThan(mostNestedDepth) {
		return json.Marshal(p.nested())
	}
	return json.Marshal(p.appendTo(nil))
}

func (p *Position) deeperThan(depth int) bool {
	if p == nil {
		return false
	}
	for _, input := range p.Inputs {
		if input.deeperThan(depth - 1) {
			return true
		}
	}
	return depth < 1
}

func (p *Position) nested() *nestedPosition {
	if p == nil {
		return nil
	}
	out := &nestedPosition{Counts: p.Counts, Files: p.Files, Saved: p.Saved}
	for _, input := range p.Inputs {
		out.Inputs = append(out.Inputs, input.nested())
	}
	return out
}

func (p *Position) appendTo(list []*listedPosition) []*listedPosition {
	if p == nil {
		return append(list, nil)
	}
	list = append(list, &listedPosition{p.Counts, len(p.Inputs), p.Files, p.Saved})
	for _, input := range p.Inputs {
		list = input.appendTo(list)
	}
	return list
}

var errPositionList = errors.New("the list is not that of one position")

// UnmarshalJSON implements json.Unmarshaler.
func (p *Position) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		var tree nestedPosition
		err := json.Unmarshal(text, &tree)
		*p = *tree.position()
		p.readNested = p.deeperThan(mostNestedDepth)
		return err
	}
	var list []*listedPosition
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	root, err := takePosition(&list, mostListedDepth)
	if err != nil || root == nil || len(list) > 0 {
		return errPositionList
	}
	*p = *root
	return nil
}

func (t *nestedPosition) position() *Position {
	if t == nil {
		return nil
	}
	p := &Position{Counts: t.Counts, Files: t.Files, Saved: t.Saved}
	for _, input := range t.Inputs {
		p.Inputs = append(p.Inputs, input.position())
	}
	return p
}

// takePosition removes a position from the head of a list.
func takePosition(list *[]*listedPosition, depth int) (*Position, error) {
	if len(*list) == 0 || depth == 0 {
		return nil, errPositionList
	}
	head := shift(list)
	if head == nil {
		return nil, nil
	}
	p := &Position{Counts: head.Counts, Files: head.Files, Saved: head.Saved}
	for range head.Inputs {
		input, err := takePosition(list, depth-1)
		if err != nil {
			return nil, err
		}
		p.Inputs = append(p.Inputs, input)
	}
	return p, nil
}
