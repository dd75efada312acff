package shuffle_test

import (
	"testing"

	"headrace/core/optest"
)

// Saved states depend on these draws.
func TestSample(t *testing.T) {
	const rows = `{"op": "range", "start": 10, "stop": 14}, `
	optest.Run(t, []optest.Case{
		{Name: "draws by weight", Steps: rows + `{"op": "sample", "weights": [1, 0, 3, 1], "n": 12}`, Want: "10 10 12 13 10 13 13 12 10 13 12 12"},
		{Name: "draws as many as there are rows, afresh in each pass", Steps: rows + `{"op": "sample", "weights": [1, 1, 1, 1]}, {"op": "repeat", "count": 2}`, Want: "13 10 11 12 13 10 10 10"},
		{Name: "takes weights as base64", Steps: rows + `{"op": "sample", "weights": "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAPA/AAAAAAAAAAA="}`, Want: "12 12 12 12"},
		{Name: "can draw nothing", Steps: rows + `{"op": "sample", "weights": [1, 1, 1, 1], "n": 0}`},
	})
}
