package files

import (
	"encoding/json"
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/rooted"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "read_file", Operands: 1, Op: &readFile{Limit: storage.DefaultLimit}})
}

type readFile struct {
	Root  location      `json:"root" expr:"required"`
	Limit storage.Limit `json:"max_record_bytes"`

	root *rooted.Root
}

// A location is a path or a URL. A state leaves it out, as it does a reader's, so that a job can resume on a copy.
type location struct{ text string }

// UnmarshalJSON implements json.Unmarshaler.
func (l *location) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &l.text) }

// Identity implements expr.Identifier.
func (location) Identity() string { return "..." }

func (o *readFile) Check(*expr.Node) (err error) {
	o.root, err = rooted.Open(o.Root.text)
	return errors.Join(err, o.Limit.Check())
}

// FileRoot implements expr.FileOp.
func (o *readFile) FileRoot() *rooted.Root { return o.root }

func (o *readFile) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if !kernel.IsText(v.Kind()) {
		return nil, fmt.Errorf("it takes the names of files, as strings, and not %s", v)
	}
	t := kernel.WithItem(v.Type, column.Scalar(column.Bytes))
	return v.Derive(t, func(r *expr.Run, c *column.Column, _ mem.Buffer) (column.Column, error) {
		operands := []column.Column{c.Retain()}
		defer column.ReleaseAll(operands)
		return kernel.ApplyToItems(r.Account, t, operands, c.Len, mem.Buffer{},
			func(a *mem.Account, names []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
				return r.Files.ReadFiles(a, o.root, o.Limit, &names[0])
			})
	}), nil
}
