package ragged

import (
	"bytes"
	"encoding/json"
	"strings"

	"headrace/core/expr"
)

// Canonical words an argument that holds JSON the same however a plan spaces, orders and spells it.
func Canonical(argument any) string {
	var value any
	text, _ := json.Marshal(argument) // It was read from JSON.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	text, _ = json.Marshal(respelled(value))
	return string(text)
}

// respelled gives each number in a JSON value one spelling. Padding takes its column's type, so 1.0 is 1.
func respelled(value any) any {
	switch v := value.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") {
			return json.Number(expr.SpellFloat(f))
		}
	case []any:
		for i := range v {
			v[i] = respelled(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = respelled(v[name])
		}
	}
	return value
}
