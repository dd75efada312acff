package texts

import (
	"bytes"
	"fmt"
	"regexp"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(
		expr.Definition{Name: "starts_with", Operands: 1, Op: &startsWith{}},
		expr.Definition{Name: "ends_with", Operands: 1, Op: &endsWith{}},
		expr.Definition{Name: "contains", Operands: 1, Op: &contains{}},
		expr.Definition{Name: "extract", Operands: 1, Op: &extract{Group: 1}},
	)
}

type startsWith struct {
	Prefix string `json:"prefix" expr:"required"`
}

func (o *startsWith) Compile(c *expr.Call) (*expr.Value, error) {
	prefix := []byte(o.Prefix)
	return toVerdicts(c.Operands[0], func(text []byte) bool { return bytes.HasPrefix(text, prefix) })
}

type endsWith struct {
	Suffix string `json:"suffix" expr:"required"`
}

func (o *endsWith) Compile(c *expr.Call) (*expr.Value, error) {
	suffix := []byte(o.Suffix)
	return toVerdicts(c.Operands[0], func(text []byte) bool { return bytes.HasSuffix(text, suffix) })
}

type contains struct {
	Pattern string `json:"pattern" expr:"required"`
	Literal bool   `json:"literal"`

	compiled *regexp.Regexp // nil if the pattern is plain text.
}

func (o *contains) Check(*expr.Node) (err error) {
	if o.Literal || regexp.QuoteMeta(o.Pattern) == o.Pattern {
		return nil
	}
	if o.compiled, err = compilePattern(o.Pattern); err != nil {
		return fmt.Errorf("%w. To look for that very text, pass literal=True", err)
	}
	return nil
}

func (o *contains) Compile(c *expr.Call) (*expr.Value, error) {
	if o.compiled != nil {
		return toVerdicts(c.Operands[0], o.compiled.Match)
	}
	part := []byte(o.Pattern)
	return toVerdicts(c.Operands[0], func(text []byte) bool { return bytes.Contains(text, part) })
}

// extract gives one group of the first match, or null.
type extract struct {
	Pattern string `json:"pattern" expr:"required"`
	Group   int    `json:"group_index"`

	compiled *regexp.Regexp
}

func (o *extract) Check(*expr.Node) (err error) {
	if o.compiled, err = compilePattern(o.Pattern); err != nil {
		return err
	}
	if o.Group < 0 || o.Group > o.compiled.NumSubexp() {
		return fmt.Errorf("the pattern %#.100q has no group %d. Put the part that you want in round brackets, or pass group_index=0 for the whole match",
			o.Pattern, o.Group)
	}
	return nil
}

func (o *extract) Compile(c *expr.Call) (*expr.Value, error) {
	return toStrings(c.Operands[0], func(a *mem.Account, texts *column.Column) column.Column {
		groups, found := newBuilder(a, texts.Len, sizeOf(texts)), a.Alloc(texts.Len)
		for i := range texts.Len {
			var group []byte
			text := texts.BytesAt(i)
			found.Bytes[i] = 0
			if match := o.compiled.FindSubmatchIndex(text); match != nil && match[2*o.Group] >= 0 {
				group, found.Bytes[i] = text[match[2*o.Group]:match[2*o.Group+1]], 1
			}
			groups.add(group)
		}
		out := groups.finish()
		out.Valid = found
		kernel.DropFullValidity(&out)
		return out
	})
}
