package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settings are what can change the ids besides a tokenizer.json. They have the keys of a tokenizer_config.json.
type settings struct {
	SplitSpecialTokens bool               `json:"split_special_tokens"`
	TruncationSide     string             `json:"truncation_side"`
	AddedTokens        map[int]namedToken `json:"added_tokens_decoder"`

	// Whether transformers obeys these depends on its version and the class, so they must agree with the tokenizer.json.
	Class                string `json:"tokenizer_class"`
	AddBOSToken          *bool  `json:"add_bos_token"`
	AddEOSToken          *bool  `json:"add_eos_token"`
	AddPrefixSpace       *bool  `json:"add_prefix_space"`
	DoLowerCase          *bool  `json:"do_lower_case"`
	StripAccents         *bool  `json:"strip_accents"`
	TokenizeChineseChars *bool  `json:"tokenize_chinese_chars"`
	FixMistralRegex      bool   `json:"fix_mistral_regex"`

	named  map[string]namedToken // By their keys, such as bos_token.
	extra  []namedToken          // The special tokens that have no role.
	legacy map[string]int        // The ids of added_tokens.json.
	live   bool                  // The JSON is from a live tokenizer, so its added tokens have the ids that it says.
}

// A namedToken is an added token in a configuration, where it may be only a string.
type namedToken addedToken

// UnmarshalJSON implements json.Unmarshaler.
func (n *namedToken) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, &n.Content)
	}
	var given struct{ Normalized *bool }
	err := cmp.Or(json.Unmarshal(text, (*addedToken)(n)), json.Unmarshal(text, &given))
	n.Normalized = orElse(given.Normalized, !n.Special)
	return err
}

// roles are the keys of special tokens, in the order in which transformers adds those that are new.
var roles = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

func parseSettings(f *files) (*settings, error) {
	s := &settings{named: map[string]namedToken{}}
	read := func(name string, text []byte, into any) error {
		if text == nil {
			return nil
		} else if err := json.Unmarshal(text, into); err != nil {
			return fmt.Errorf("%s is damaged: %w. %s", name, reworded(err), eitherOne)
		}
		return nil
	}
	var keys map[string]json.RawMessage
	err := cmp.Or(read("tokenizer_config.json", f.config, s), read("tokenizer_config.json", f.config, &keys))
	if s.AddedTokens == nil { // It replaced these two files.
		err = cmp.Or(err, read("special_tokens_map.json", f.specialTokens, &keys), read("added_tokens.json", f.addedTokens, &s.legacy))
	}
	for key, value := range keys {
		var token namedToken
		if strings.HasSuffix(key, "_token") && json.Unmarshal(value, &token) == nil && token.Content != "" {
			s.named[key] = token
		}
	}
	// Each of these is a list, or an object of more roles.
	for _, key := range []string{"extra_special_tokens", "additional_special_tokens"} {
		if len(s.extra) == 0 && json.Unmarshal(keys[key], &s.extra) != nil {
			_ = json.Unmarshal(keys[key], &s.named)
		}
	}
	return s, err
}

const eitherOne = "Pass the tokenizer.json itself to use it as it is, or transformers.AutoTokenizer.from_pretrained(folder)"

// addTokens adds the tokens that the settings have, as transformers does.
func (s *settings) addTokens(v *addedVocabulary) error {
	special := slices.Concat(slices.Collect(maps.Values(s.named)), s.extra)
	isSpecial := func(content string) bool {
		return slices.ContainsFunc(special, func(n namedToken) bool { return n.Content == content })
	}
	numbered := map[int]namedToken{}
	maps.Copy(numbered, s.AddedTokens)
	for content, id := range s.legacy {
		if _, added := v.ids[content]; !added {
			numbered[id] = namedToken{Content: content, Special: isSpecial(content), Normalized: !isSpecial(content)}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(numbered)) {
		v.add(addedToken(numbered[id]))
	}

	var ordered []namedToken
	var unknown []string
	for _, key := range roles {
		ordered = append(ordered, s.named[key])
	}
	for _, key := range slices.Sorted(maps.Keys(s.named)) {
		if slices.Contains(roles, key) {
			continue
		}
		if _, known := v.id(s.named[key].Content); !known {
			unknown = append(unknown, key)
		}
		ordered = append(ordered, s.named[key])
	}
	if len(unknown) > 1 { // Their ids would depend on the order in which transformers meets them.
		return fmt.Errorf("tokenizer_config.json has %.60q, which are not in tokenizer.json. %s", unknown, eitherOne)
	}
	for _, token := range append(ordered, s.extra...) {
		if _, added := v.ids[token.Content]; !added {
			token.Special = true
			v.add(addedToken(token))
		}
	}
	return nil
}

// checkAgainst refuses settings that say otherwise than the tokenizer.json.
func (s *settings) checkAgainst(t *Tokenizer, v *addedVocabulary) (err error) {
	check := func(key string, configured *bool, actual bool) {
		if configured != nil && *configured != actual && err == nil {
			err = fmt.Errorf("tokenizer_config.json has %s=%t, and tokenizer.json does the opposite. Which of them transformers "+
				"obeys depends on its version. %s", key, *configured, eitherOne)
		}
	}
	check("fix_mistral_regex", &s.FixMistralRegex, false)
	if s.Class == "PreTrainedTokenizerFast" || s.Class == "TokenizersBackend" {
		return err // These take the steps as they are.
	}
	if single := t.templates.single; len(single) > 0 {
		// Without its key, the token is the class's own, and any at that end is taken for it.
		holds := func(end piece, key string) bool {
			id, known := v.id(s.named[key].Content)
			return end.text == noText && (!known || slices.Contains(end.ids, id))
		}
		check("add_bos_token", s.AddBOSToken, holds(single[0], "bos_token"))
		check("add_eos_token", s.AddEOSToken, holds(single[len(single)-1], "eos_token"))
	}
	for _, step := range slices.Concat(t.normalizerSteps, t.preTokenizerSteps) {
		switch step.Type {
		case "ByteLevel":
			check("add_prefix_space", s.AddPrefixSpace, orElse(step.AddPrefixSpace, false))
		case "Metaspace":
			check("add_prefix_space", s.AddPrefixSpace, orElse(step.AddPrefixSpace, true) && step.PrependScheme != "never")
		case "Prepend":
			check("add_prefix_space", s.AddPrefixSpace, true)
		case "BertNormalizer":
			lowercase := orElse(step.Lowercase, true)
			check("do_lower_case", s.DoLowerCase, lowercase)
			check("strip_accents", s.StripAccents, orElse(step.StripAccents, lowercase))
			check("tokenize_chinese_chars", s.TokenizeChineseChars, orElse(step.HandleChineseChars, true))
		}
	}
	return err
}
