package parquet

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A feature is how Hugging Face's datasets describes a column.
type feature struct {
	Type    string          `json:"_type"`
	Names   []string        `json:"names"`
	Feature json.RawMessage `json:"feature"` // Of a list's items.
}

// classesIn returns the class names of each column of ClassLabels, or of lists of them, in a footer's "huggingface"
// entry. They are a convenience, so what cannot be understood is passed over.
func classesIn(metadata string) map[string][]string {
	var parsed struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	if json.Unmarshal([]byte(metadata), &parsed) != nil {
		return nil
	}
	classes := map[string][]string{}
	for name, text := range parsed.Info.Features {
		var own, item feature
		if json.Unmarshal(text, &own) != nil {
			continue
		} else if json.Unmarshal(own.Feature, &item) == nil {
			own = item
		}
		if own.Type == "ClassLabel" && len(own.Names) > 0 {
			classes[name] = own.Names
		}
	}
	return classes
}

// ClassNames returns the names of the classes in the one selected column that has any or, of several, in "label".
// It is an error if the files do not agree on them.
func (f *Format) ClassNames() (names []string, _ error) {
	var first *fileEntry
	for _, entry := range f.typed {
		var found [][]string
		for _, field := range f.element.Fields {
			if own := entry.schema.classes[field.Name]; own != nil && field.Name == "label" {
				found = [][]string{own}
				break
			} else if own != nil {
				found = append(found, own)
			}
		}
		switch {
		case len(found) != 1:
		case first == nil:
			first, names = entry, found[0]
		case !slices.Equal(found[0], names):
			return nil, fmt.Errorf("%s and %s name their classes differently, so one label may mean two things", first.path, entry.path)
		}
	}
	return names, nil
}
