package exports

// #include "program.h"
import "C"

import (
	"encoding/json"

	"headrace/core"
)

// bindCallbacks returns a plan whose slots, which were places in given, stand for the functions in held.
// What it cannot read it leaves as it is, for the plan's parser to word the error.
func bindCallbacks(text []byte, given []C.hr_function, held *resources) ([]byte, error) {
	var document map[string]json.RawMessage
	var steps []map[string]json.RawMessage
	if json.Unmarshal(text, &document) != nil || json.Unmarshal(document["steps"], &steps) != nil {
		return text, nil
	}
	for i, step := range steps {
		var op string
		var named map[string]json.RawMessage
		if json.Unmarshal(step["op"], &op) != nil || json.Unmarshal(step["function"], &named) != nil || named == nil {
			continue
		}
		slot, executor := -1, ""
		_, _ = json.Unmarshal(named["slot"], &slot), json.Unmarshal(step["executor"], &executor)
		switch {
		case slot < 0 || slot >= len(given):
			return nil, core.Errorf(core.PlanError, `step %d, %s: its function needs a "slot" below %d, the count of functions given`, i+1, op, len(given))
		case given[slot].callback == nil:
			return nil, invalid("the callback of function %d is NULL", slot)
		case executor == "process":
			return nil, core.Errorf(core.PlanError, `step %d, %s: a callback runs on threads; leave "executor" out`, i+1, op)
		}
		callback := duplicate(&given[slot])
		held.onRelease(func() { free(callback) })
		named["slot"], _ = json.Marshal(addFunction(held, func(s *server, w *core.Worker) { runCallback(s, w, callback) }))
		step["function"], _ = json.Marshal(named)
	}
	document["steps"], _ = json.Marshal(steps)
	return json.Marshal(document)
}
