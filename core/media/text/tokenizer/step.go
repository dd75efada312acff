package tokenizer

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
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

// stepKeys are the keys of all the steps. Some of them change only offsets, or are left from old releases.
var stepKeys = strings.Fields(`type normalizers pretokenizers pattern content behavior invert delimiter length individual_digits
	replacement str_rep prepend_scheme split add_prefix_space trim_offsets use_regex prepend precompiled_charsmap
	strip_left strip_right clean_text handle_chinese_chars strip_accents lowercase`)

// checkStepKeys takes a step that its own package has accepted.
func checkStepKeys(raw json.RawMessage) error {
	keys := members(raw)
	err := checkKeys(keys, stepKeys)
	for _, name := range []string{"normalizers", "pretokenizers"} {
		var inner []json.RawMessage
		_ = json.Unmarshal(keys[name], &inner) // Only a Sequence has them.
		for _, step := range inner {
			err = cmp.Or(err, checkStepKeys(step))
		}
	}
	return err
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
