package exports

// #include "headrace.h"
import "C"

import (
	"encoding/json"

	"headrace/core"
)

//export statesMerge
func statesMerge(list *C.char, out **C.char, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if list == nil {
			return errNull
		}
		var texts []json.RawMessage
		if json.Unmarshal([]byte(C.GoString(list)), &texts) != nil {
			return core.Errorf(core.StateError, "the states to merge must be a JSON list, with the state of every rank.")
		}
		states := make([]*core.State, len(texts))
		for i, text := range texts {
			var err error
			if states[i], err = core.ParseState(text); err != nil {
				return core.Errorf(core.StateError, "state %d: %s", i, err)
			}
		}
		merged, err := core.MergeStates(states)
		if err != nil {
			return err
		}
		text, err := merged.Text()
		if err != nil {
			return err
		}
		return putText(out, text)
	})
}
