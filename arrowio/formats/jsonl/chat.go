package jsonl

import "slices"

// A chat template prints the objects within a chat as JSON, and asks which keys they have. As columns
// they would gain a null for each key that only others have, take one order of keys, and turn 1 into
// 1.0. So they are JSON values. They are known by the names that chat formats use, since a sample in
// which they all look alike says nothing of the later ones.

func (s *typeNode) has(name string) bool { return s != nil && s.byName[name] != nil }

// isTurn reports whether the node is a message in OpenAI's, Gemini's or ShareGPT's layout.
func (s *typeNode) isTurn() bool {
	return s.has("role") && (s.has("content") || s.has("tool_calls") || s.has("parts")) || s.has("from") && s.has("value")
}

// hasChat reports whether one of the node's fields is a list of turns.
func (s *typeNode) hasChat() bool {
	return slices.ContainsFunc(s.Fields, func(f *typeNode) bool { return f.Item.isTurn() })
}

// isForTemplate reports whether the place lies within a turn, the definitions of a chat's tools, or the
// arguments of a call in a list.
func (s *typeNode) isForTemplate() bool {
	isArguments := s.Name == "arguments" && s.parent.has("name")
	for ; s.parent != nil; s = s.parent {
		isItem, isTools := s.parent.Item == s, s.Name == "tools" || s.Name == "functions"
		inTurn := s.parent.parent != nil && s.parent.isTurn()
		if inTurn || isItem && isArguments || isTools && s.parent.hasChat() {
			return true
		}
	}
	return false
}
