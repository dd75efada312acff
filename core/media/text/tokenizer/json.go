package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// members cuts an object, which json.Compact has written, into its values. It returns nil for anything else.
// Most of a tokenizer.json is its vocabulary, over which encoding/json would take many times as long.
func members(object []byte) map[string]json.RawMessage {
	if len(object) == 0 || object[0] != '{' {
		return nil
	}
	all := map[string]json.RawMessage{}
	for at := 1; at < len(object)-1; {
		colon := endOfValue(object, at)
		end := endOfValue(object, colon+1)
		var name string
		_ = json.Unmarshal(object[at:colon], &name) // A key is a string.
		all[name], at = object[colon+1:end], end+1
	}
	return all
}

// endOfValue returns the place of the comma, colon or bracket that follows a key or a value.
func endOfValue(text []byte, at int) int {
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		case ',', ':':
			if depth == 0 {
				return at
			}
		}
	}
}

func absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// checkKeys refuses an unknown key, since that may be a newer option which changes the ids.
func checkKeys(object map[string]json.RawMessage, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the key %.60q is not supported", name)
		}
	}
	return nil
}

// decodeStrictly refuses unknown keys too.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return reworded(decoder.Decode(into))
}

// reworded takes Go's names out of an error of encoding/json.
func reworded(err error) error {
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err == nil {
		return nil
	} else if key, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fmt.Errorf("the key %.60s is not supported", key)
	}
	return err
}

func withoutByteOrderMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }
