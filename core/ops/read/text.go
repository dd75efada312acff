package read

import (
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/storage"
	"headrace/core"
)

// Text yields the lines of text files.
type Text struct {
	Files
	text.Options
}

// Describe implements core.Op.
func (r *Text) Describe(n *core.Node) error {
	r.readsInFeed = true
	return r.describe(n, text.Wanted, func([]storage.File) (formats.Format, error) {
		n.Identify("encoding=%q", r.Encoding)
		return text.Lines{Options: r.Options}, r.Check()
	})
}
