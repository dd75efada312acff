package read

import (
	"context"
	"encoding/json"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage/counts"
	"headrace/core"
)

// typeSurvey returns the survey of a reader whose types come from its values. The node's identity must have just
// the arguments that decide what a record is.
func (f *Files) typeSurvey(n *core.Node) formats.Survey {
	return func(observer formats.Observer) (_ []json.RawMessage, err error) {
		// A copy that select narrows keeps the observations. One that has dropped files does not.
		if f.observed == nil || len(f.observed.Files) != len(f.files) {
			if f.observed, err = counts.Observe(context.Background(), observer, n.Identity, f.files); err != nil {
				return nil, err
			}
		}
		return f.observed.Found, nil
	}
}

// WidenedType implements ops.Widener.
func (f *Files) WidenedType() *column.Type {
	if inferrer, ok := f.format.(formats.Inferrer); ok && inferrer.Widened() {
		return inferrer.Type()
	}
	return nil
}
