package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headrace/core/media/text/pattern"
)

// tokenizers 1.0 writes version 2.0 of the format. It has the same steps, with ByteLevel and Metaspace taken apart
// into a piece normalizer, a Split and a flag of the model. This file puts them together again.

type object = map[string]any

// fromVersion2 rewrites the parts of a file as version 1.0 has them.
func fromVersion2(file map[string]json.RawMessage) error {
	var normalizer, pieces, splits object
	for name, into := range map[string]*object{"normalizer": &normalizer, "piece_normalizer": &pieces, "pre_tokenizer": &splits} {
		if !absent(file[name]) && json.Unmarshal(file[name], into) != nil {
			return fmt.Errorf("%s cannot be %.60s", name, file[name])
		} else if err := unwrapRegexes(*into); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	steps, isSequence := splits["pretokenizers"].([]any)
	if !isSequence && splits != nil {
		steps = []any{splits}
	}
	for _, s := range steps {
		if split, ok := s.(object); ok && split["type"] == "Split" && split["behavior"] == nil {
			split["behavior"] = "Isolated"
		}
	}
	model := members(file["model"])
	steps, err := joinSteps(pieces, steps, string(model["byte_level"]) == "true")
	if err != nil {
		return fmt.Errorf("piece_normalizer: %w", err)
	}
	// All of these have just been read from JSON.
	file["normalizer"], _ = json.Marshal(normalizer)
	file["pre_tokenizer"], _ = json.Marshal(object{"type": "Sequence", "pretokenizers": append([]any{}, steps...)})
	delete(model, "byte_level")
	file["model"] = joinMembers(model)
	delete(file, "piece_normalizer")
	delete(file, "role_to_token") // It only names tokens.
	delete(file, "version")
	return nil
}

func joinSteps(pieces object, steps []any, byteLevel bool) ([]any, error) {
	var first step
	if len(steps) > 0 {
		text, _ := json.Marshal(steps[0])
		_ = json.Unmarshal(text, &first) // The pre-tokenizer's own parser reports a mistake.
	}
	mapping := object{"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}
	split, _ := isolatingPattern(first)
	if byteLevel && len(steps) == 1 && split == pattern.GPT2 {
		steps, mapping["use_regex"] = nil, true
	}
	switch kind := pieces["type"]; {
	case pieces == nil:
	case kind == "PrefixSpace" && len(pieces) == 1 && byteLevel && len(steps) == 0:
		mapping["add_prefix_space"] = true
	case kind == "Metaspace" && len(pieces) == 4:
		splits := first.Type == "Split" && first.Behavior == "MergedWithNext" && !first.Invert && first.Pattern.String == pieces["replacement"]
		if splits {
			steps = steps[1:]
		}
		metaspace := object{"type": kind, "replacement": pieces["replacement"], "prepend_scheme": pieces["prepend"], "split": splits}
		if steps = slices.Insert(steps, 0, any(metaspace)); pieces["whitespace_match"] != "only_space" {
			if pieces["whitespace_match"] != "any_unicode" || pieces["prepend"] != "always" || !splits {
				return nil, errors.New(`whitespace_match must be "only_space", or else "any_unicode" with prepend "always" and a Split at the replacement`)
			}
			steps = slices.Insert(steps, 0, any(object{"type": "WhitespaceSplit"}))
		}
	default:
		return nil, fmt.Errorf("%.60q is not supported, with these options and this pre-tokenizer", kind)
	}
	if byteLevel {
		steps = append(steps, mapping)
	}
	return steps, nil
}

// unwrapRegexes replaces each {"pattern", "syntax"} by its pattern, if that means the same to Oniguruma.
func unwrapRegexes(value any) (err error) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			err = cmp.Or(err, unwrapRegexes(item))
		}
	case object:
		if regex, ok := value["Regex"].(object); ok {
			text, _ := regex["pattern"].(string)
			if _, known := pattern.Recognize(text); !known && regex["syntax"] != "oniguruma" && strings.ContainsAny(text, `\^$[(`) {
				return fmt.Errorf("the pattern %.200q is not supported in the syntax %.60q", text, regex["syntax"])
			}
			value["Regex"] = text
		}
		for _, item := range value {
			err = cmp.Or(err, unwrapRegexes(item))
		}
	}
	return err
}

// joinMembers undoes members.
func joinMembers(all map[string]json.RawMessage) json.RawMessage {
	var entries [][]byte
	for _, name := range slices.Sorted(maps.Keys(all)) {
		key, _ := json.Marshal(name)
		entries = append(entries, slices.Concat(key, []byte(":"), all[name]))
	}
	return slices.Concat([]byte("{"), bytes.Join(entries, []byte(",")), []byte("}"))
}
