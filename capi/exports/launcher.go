package exports

// #include "headrace.h"
import "C"

import (
	"strconv"

	"headrace/capi/environ"
	"headrace/core/launcher"
)

//export launcherDescribe
func launcherDescribe(out **C.char, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		environ.Refresh()
		rank, size := launcher.Place()
		return putJSON(out, map[string]any{
			"rank":             numberOrText(rank),
			"world_size":       numberOrText(size),
			"local_world_size": launcher.FindLocal(launcher.Group{}).Ranks,
		})
	})
}

func numberOrText(text string) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	} else if text == "" {
		return nil
	}
	return text
}
