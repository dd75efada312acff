package plan

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnOutlineLinksStepsWithoutOpeningFilesAndKeepsTheirArgumentsInOrder(t *testing.T) {
	outline, err := Outline([]byte(`{"version": 1, "default_seed": 7, "steps": [
		{"op": "read_text", "paths": ["missing.txt"], "id": "a"},
		{"op": "split_by_rank", "id": "b"},
		{"op": "zip", "inputs": ["b", "a"]}]}`))
	require.NoError(t, err)
	text, err := json.Marshal(outline)
	require.NoError(t, err)
	require.Equal(t, `{"default_seed":7,"steps":[`+
		`{"inputs":[],"step":{"op":"read_text","paths":["missing.txt"],"id":"a"},"takes_rank":false},`+
		`{"inputs":[0],"step":{"op":"split_by_rank","id":"b"},"takes_rank":true},`+
		`{"inputs":[1,0],"step":{"op":"zip","inputs":["b","a"]},"takes_rank":false}]}`, string(text))
}

func TestAnOutlineRefusesAnotherProgramsObjects(t *testing.T) {
	for _, step := range []string{`{"op": "dataset", "handle": 1}`, `{"op": "from_generator", "function": {"slot": 1}}`} {
		_, err := Outline([]byte(`{"version": 1, "steps": [` + step + `]}`))
		require.ErrorContains(t, err, "refers to an object of another program")
	}
}
