// Package files defines the expressions that read a file which a column names, and those that open a file's bytes
// which a column holds. They use the readers' own storage and parsers.
package files

import (
	"fmt"

	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// needOneText refuses an operand that is not one string or one file's bytes for each example.
func needOneText(v *expr.Value) error {
	if !kernel.IsText(v.Type.Kind) {
		return fmt.Errorf("it takes the bytes of one file, as a shard's member or read_file() gives them, and not %s", v)
	}
	return nil
}
