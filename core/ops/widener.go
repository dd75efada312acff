package ops

import "headrace/arrowio/column"

// A Widener is a source whose type may come from more than its plan and a sample of its files, such as their index.
type Widener interface {
	// WidenedType returns the elements' type if that is so, and otherwise nil.
	WidenedType() *column.Type
}
