package split

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"headrace/core/launcher"
)

// Complete implements plan.Completer. It adds the arguments that a plan leaves to the launcher, so each
// rank's cache has a fingerprint of its own.
func (*ByRank) Complete(arguments map[string]json.RawMessage) error {
	missing := map[string]bool{}
	rank, size := launcher.Place()
	for name, text := range map[string]string{"rank": rank, "world_size": size} {
		if given := arguments[name]; given != nil && string(given) != "null" {
			continue
		}
		if missing[name] = text == ""; missing[name] {
			continue
		}
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("the variable %s is %q; it must be a whole number", strings.ToUpper(name), text)
		}
		arguments[name] = strconv.AppendInt(nil, number, 10)
	}
	if missing["world_size"] {
		if !missing["rank"] && string(arguments["rank"]) != "0" {
			return errors.New("there is a rank but no world_size. Give world_size, or set WORLD_SIZE")
		}
		arguments["world_size"] = json.RawMessage("1")
	}
	if missing["rank"] {
		if string(arguments["world_size"]) != "1" {
			return errors.New("there is a world_size but no rank, so all processes would read the same share. Give rank, or set RANK")
		}
		arguments["rank"] = json.RawMessage("0")
	}
	return nil
}
