package combine_test

import (
	"testing"

	"headrace/core/optest"
)

func TestChoose(t *testing.T) {
	const choose = `{"op": "range", "start": 10, "stop": 12, "id": "short"}, {"op": "range", "stop": 2}, {"op": "repeat", "id": "choices"},
		{"op": "choose_from_datasets", "inputs": ["input", "short", "choices"]`
	optest.Run(t, []optest.Case{
		{Name: "ends with a dataset", Input: 5, Steps: choose + `}`, Want: "0 10 1 11 2"},
		{Name: "ends with all", Input: 5, Steps: choose + `, "stop_on_empty_dataset": false}`, Want: "0 10 1 11 2 3 4"},
		{
			Name: "fails a choice of no dataset", Input: 5, Want: "0 ! 1 !",
			Steps: `{"op": "range", "stop": 2}, {"op": "repeat", "count": 2, "id": "choices"},
				{"op": "choose_from_datasets", "inputs": ["input", "choices"]}`,
		},
	})
}
