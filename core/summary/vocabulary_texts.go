package summary

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"iter"
	"slices"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/textmap"
)

// textCounts is a vocabulary of strings or bytes.
type textCounts struct {
	budget
	counts   textmap.Map
	texts    mem.Buffer // The memory of counts.Texts.
	spelling int        // The bytes of all the distinct texts.
	isString bool
}

// A vocabulary's texts may take this much for each value that it is allowed, so that documents and images make none.
const (
	bytesPerText   = 256
	leastTextBytes = 1 << 20
)

func newTextCounts(b budget, isString bool) vocabulary {
	v := &textCounts{budget: b, isString: isString}
	newTable(&v.budget, firstEntries, v.counts.MoveTo)
	return v
}

func (v *textCounts) release() {
	v.texts.Release()
	v.budget.release()
}

// add counts a block's known texts before it adds the others, since that may move the entries.
func (v *textCounts) add(c *column.Column) error {
	var block [256]int64
	for first := 0; first < c.Len; first += len(block) {
		places, unknown := block[:min(len(block), c.Len-first)], block[:0]
		v.counts.FindAll(c.Data.Bytes, c.Bounds()[first:], places)
		for i, place := range places {
			switch e := &v.counts.Entries[place]; {
			case c.IsNull(first + i):
			case e.Value == 0:
				unknown = append(unknown, int64(first+i))
			default:
				e.Value++
			}
		}
		for _, row := range unknown {
			if err := v.addOne(c.BytesAt(int(row))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *textCounts) addOne(text []byte) error {
	var place [1]int64
	v.counts.FindAll(text, []int64{0, int64(len(text))}, place[:])
	if e := &v.counts.Entries[place[0]]; e.Value != 0 {
		e.Value++
		return nil
	} else if v.spelling += len(text); v.spelling > max(v.most*bytesPerText, leastTextBytes) {
		return errTooLarge
	}
	if used := len(v.counts.Texts); len(text) > textmap.Inline && used+len(text) > len(v.texts.Bytes) {
		room := used + used/2 + len(text)
		if err := v.take(room - len(v.texts.Bytes)); err != nil {
			return err
		}
		v.texts = v.texts.Resize(v.account, room)
		v.counts.Texts = v.texts.Bytes[:used]
	}
	v.counts.Add(text).Value = 1
	return countNew(&v.budget, len(v.counts.Entries), v.counts.MoveTo)
}

func (v *textCounts) sorted() iter.Seq2[[]byte, int64] {
	entries := slices.DeleteFunc(v.counts.Entries, func(e textmap.Entry) bool { return e.Value == 0 })
	slices.SortFunc(entries, func(x, y textmap.Entry) int {
		if x.Value != y.Value {
			return cmp.Compare(y.Value, x.Value)
		}
		return bytes.Compare(v.counts.Text(&x), v.counts.Text(&y))
	})
	return func(yield func([]byte, int64) bool) {
		var out []byte
		for i := range entries {
			if text := v.counts.Text(&entries[i]); v.isString && utf8.Valid(text) {
				out = appendString(out[:0], text)
			} else {
				out = append(base64.StdEncoding.AppendEncode(append(out[:0], `{"bytes":"`...), text), `"}`...)
			}
			if !yield(out, entries[i].Value) {
				return
			}
		}
	}
}
