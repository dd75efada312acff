package tokenizer

import (
	"encoding/json"
	"slices"
)

// A step is a normalizer or a pre-tokenizer, as far as this package needs to know it. Their own packages check them.
type step struct {
	Type          string `json:"type"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`

	Pattern  struct{ String, Regex string } `json:"pattern"`
	Behavior string                         `json:"behavior"`
	Invert   bool                           `json:"invert"`

	AddPrefixSpace   *bool  `json:"add_prefix_space"`
	PrependScheme    string `json:"prepend_scheme"`
	UseRegex         *bool  `json:"use_regex"`
	IndividualDigits bool   `json:"individual_digits"`

	Lowercase          *bool `json:"lowercase"`
	StripAccents       *bool `json:"strip_accents"`
	HandleChineseChars *bool `json:"handle_chinese_chars"`
}

// stepsOf lists the steps of a normalizer or pre-tokenizer in order, without the sequences around them.
func stepsOf(raw json.RawMessage) []step {
	var root step
	if absent(raw) {
		return nil
	} else if json.Unmarshal(raw, &root) != nil {
		return []step{{}} // A step of no type is given no shortcut.
	}
	return root.flattened()
}

func (s step) flattened() (steps []step) {
	if s.Normalizers == nil && s.PreTokenizers == nil {
		return []step{s}
	}
	for _, inner := range slices.Concat(s.Normalizers, s.PreTokenizers) {
		steps = append(steps, inner.flattened()...)
	}
	return steps
}

func orElse(option *bool, otherwise bool) bool {
	if option == nil {
		return otherwise
	}
	return *option
}
