package tokenizer

import (
	"fmt"
	"maps"
	"slices"
)

// An addedToken is text that becomes one id before the model sees it.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // It does not match inside a word.
	LStrip     bool   `json:"lstrip"`      // It takes in the white space before it,
	RStrip     bool   `json:"rstrip"`      // or after it.
	Normalized bool   `json:"normalized"`  // It is looked for in the normalized text.
	Special    bool   `json:"special"`
	Control    bool   `json:"control"` // It makes no difference to encoding.
}

// An addedVocabulary numbers added tokens as Hugging Face's does.
type addedVocabulary struct {
	model   model
	ids     map[string]int32
	tokens  map[int32]addedToken
	special map[string]bool // A token that has ever been special stays so.
	next    int32
}

func newAddedVocabulary(m model) *addedVocabulary {
	return &addedVocabulary{
		model: m, ids: map[string]int32{}, tokens: map[int32]addedToken{}, special: map[string]bool{}, next: int32(m.Size()),
	}
}

// id returns the id of an added token, or of one of the model's.
func (v *addedVocabulary) id(content string) (int32, bool) {
	if id, ok := v.ids[content]; ok {
		return id, true
	}
	return v.model.ID(content)
}

// add ignores the id that a file gives. A known token keeps its own, and a new one gets the next after the model's.
func (v *addedVocabulary) add(token addedToken) {
	var known bool
	if token.ID, known = v.id(token.Content); !known && token.Content != "" {
		token.ID = v.next
		v.next++
	}
	v.put(token)
}

func (v *addedVocabulary) put(token addedToken) {
	if token.Content != "" {
		v.ids[token.Content], v.tokens[token.ID] = token.ID, token
		v.special[token.Content] = v.special[token.Content] || token.Special
	}
}

// list returns the tokens in the order of their ids.
func (v *addedVocabulary) list() (all []addedToken) {
	for _, id := range slices.Sorted(maps.Keys(v.tokens)) {
		token := v.tokens[id]
		token.Special = v.special[token.Content]
		all = append(all, token)
	}
	return all
}

// matchersOf returns the matchers for the text as it is given, and as it is normalized.
func matchersOf(tokens []addedToken, rules matchRules, normalize func(string) string) (raw, normalized *matcher, _ error) {
	raw, normalized = newMatcher(rules), newMatcher(rules)
	for _, token := range tokens {
		m, spelling := raw, token.Content
		if token.Normalized {
			m, spelling = normalized, normalize(token.Content)
		}
		if spelling == "" {
			return nil, nil, fmt.Errorf("the normalizer leaves nothing of %.60q; remove that token", token.Content)
		}
		if other := m.insert(spelling, token); other != nil {
			return nil, nil, fmt.Errorf("%.60q and %.60q are the same once they are normalized, so either id could be meant; "+
				"remove one, or add them with normalized=False", other.Content, token.Content)
		}
	}
	return raw, normalized, nil
}
