package expr

import (
	"fmt"

	"headrace/arrowio/column"
)

// refuseJSON keeps the operations on text from taking a JSON value's spelling for the value. Those that
// look only at the list around such values, or at whether one is null, are let through.
func refuseJSON(n *node, args []*value) error {
	for _, v := range args {
		ofList := n.op == "length" || n.op == "slice" || n.op == "get" && n.Key.positional
		if v.item().JSON && n.op != "is_null" && (!ofList || v.typ.Elem == nil) {
			return fmt.Errorf("%s holds JSON values, which expressions cannot look into. Use a function, or %s",
				v, column.DeclareJSON)
		}
	}
	return nil
}
