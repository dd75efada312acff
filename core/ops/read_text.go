package ops

import (
	"headrace/arrowio/format"
	"headrace/arrowio/store"
	"headrace/arrowio/text"
	"headrace/core"
)

// ReadText yields the lines of text files.
type ReadText struct {
	Files
	text.Options
}

// Describe implements core.Op.
func (r *ReadText) Describe(n *core.Node) error {
	r.readsInFeed = true
	return r.describe(n, text.Wanted, func([]store.File) (format.Format, error) {
		n.Identify("encoding=%q", r.Encoding)
		return text.Lines{Options: r.Options}, r.Check()
	})
}
