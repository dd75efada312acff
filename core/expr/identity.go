package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/core/media/image"
)

// Saved states hold what this file writes, so a change here refuses them all.

// defaults has the text of each argument's default, which an identity leaves out. An argument that
// a later release adds must be entered here, so that it does not refuse the states of earlier ones.
var defaults = map[string]map[string]string{
	"slice":                   {"step": "1"},
	"pad_to":                  {"fill": "0"},
	"one_hot":                 {"dtype": `"float32"`},
	image.OpDecode:            {"mode": `"RGB"`, "exif_orientation": "false"},
	image.OpRandomCrop:        {"padding": "0", "fill": "0", "pad_if_needed": "false"},
	image.OpRandomResizedCrop: {"scale": "[0.08, 1]", "ratio": "[0.75, 1.3333333333333333]"},
	image.OpRandomFlip:        {"p": "0.5"},
	image.OpColorJitter:       {"brightness": "0", "contrast": "0", "saturation": "0", "hue": "0"},
	image.OpNormalize:         {"layout": `"HWC"`, "dtype": `"float32"`},
}

// Identity returns the tree as nested calls, such as mul(col("x"), 2). It is the same however a
// plan spells its numbers and strings, and whether or not it writes defaults out.
func (t *Tree) Identity() string { return t.root.identity() }

func (n *node) identity() string {
	var parts []string
	switch {
	case n.op == "literal" && n.DType == "":
		return n.Value.spell(true)
	case n.op == "col":
		for _, key := range n.Path {
			if key.positional {
				parts = append(parts, key.String())
			} else {
				parts = append(parts, strconv.QuoteToASCII(key.name))
			}
		}
		return "col(" + strings.Join(parts, ", ") + ")"
	}
	for _, arg := range n.args {
		parts = append(parts, arg.identity())
	}
	for _, name := range slices.Sorted(maps.Keys(n.written)) {
		// A limit may be raised before a restore, as a reader's may. A draw's number is only a label.
		if text := n.spellOption(name); text != defaults[n.op][name] && name != "max_pixels" && name != "draw" {
			parts = append(parts, name+"="+text)
		}
	}
	return n.op + "(" + strings.Join(parts, ", ") + ")"
}

func (n *node) spellOption(name string) string {
	var value literal
	if value.UnmarshalJSON(n.written[name]) != nil {
		return string(n.written[name])
	}
	if image.IsOp(n.op) && len(value.items) == 1 {
		value = value.items[0]
	}
	return value.spell(false)
}

// spell gives 1 and 1.0 different texts only if typed, where they would give different results.
func (l *literal) spell(typed bool) string {
	switch l.kind {
	case column.List:
		items := make([]string, len(l.items))
		for i := range l.items {
			items[i] = l.items[i].spell(typed)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case column.Float64:
		text := SpellFloat(l.float)
		if typed && !strings.ContainsAny(text, ".eIN") {
			text += ".0"
		}
		return text
	case column.Bytes:
		return fmt.Sprintf("b%+q", l.text)
	case column.String:
		// Which characters are printable changes with Go's tables, so all but ASCII are escaped.
		return strconv.QuoteToASCII(l.text)
	}
	return l.String()
}

// SpellFloat returns a number's text in an identity. A whole one is written as its integer is.
func SpellFloat(f float64) string {
	if f == math.Trunc(f) && math.Abs(f) <= math.MaxUint64 {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}
