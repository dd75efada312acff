package npy

import (
	"errors"
	"strconv"
	"strings"
)

// A literal parses the Python that a header is written in. A value is a string, an int, a bool,
// nil, a []any for a tuple or list, or a map[string]any.
type literal struct {
	rest  string
	depth int
}

var errHeader = errors.New("its header is not one that NumPy writes. Copy or save the file again")

// maxDepth is beyond what NumPy itself can nest: a structured dtype takes two levels for each of its own.
const maxDepth = 130

func (l *literal) take(token string) (found bool) {
	l.rest, found = strings.CutPrefix(strings.TrimLeft(l.rest, " \t\r\n"), token)
	return found
}

func (l *literal) value() (any, error) {
	switch {
	case l.take("True"):
		return true, nil
	case l.take("False"):
		return false, nil
	case l.take("None"):
		return nil, nil
	case l.take("("):
		return l.items(")")
	case l.take("["):
		return l.items("]")
	case l.take("{"):
		items, err := l.items("}")
		entries := map[string]any{}
		for ; len(items) >= 2; items = items[2:] {
			key, _ := items[0].(string)
			entries[key] = items[1]
		}
		return entries, err
	case l.take("'"), l.take("u'"): // Python 2 wrote u'name' and 5L.
		return l.text('\'')
	case l.take(`"`):
		return l.text('"')
	}
	digits := len(l.rest) - len(strings.TrimLeft(l.rest, "0123456789"))
	n, err := strconv.Atoi(l.rest[:digits])
	if l.rest = strings.TrimPrefix(l.rest[digits:], "L"); err != nil {
		return nil, errHeader
	}
	return n, nil
}

func (l *literal) items(end string) ([]any, error) {
	if l.depth++; l.depth > maxDepth {
		return nil, errHeader
	}
	items := []any{}
	for separated := true; !l.take(end); separated = l.take(",") || end == "}" && l.take(":") {
		item, err := l.value()
		if err != nil || !separated {
			return nil, errHeader
		}
		items = append(items, item)
	}
	l.depth--
	return items, nil
}

func (l *literal) text(quote byte) (string, error) {
	var text strings.Builder
	for !strings.HasPrefix(l.rest, string(quote)) {
		r, _, rest, err := strconv.UnquoteChar(l.rest, quote)
		if err != nil {
			return "", errHeader
		}
		text.WriteRune(r)
		l.rest = rest
	}
	l.rest = l.rest[1:]
	return text.String(), nil
}
