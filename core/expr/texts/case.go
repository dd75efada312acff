package texts

import (
	"encoding/binary"

	"github.com/segmentio/asm/ascii"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(
		expr.Definition{Name: "lower", Operands: 1, Op: changeCase('A', cases.Lower)},
		expr.Definition{Name: "upper", Operands: 1, Op: changeCase('a', cases.Upper)},
	)
}

// changeCase applies Unicode's full mapping, for no language in particular. In ASCII, that changes the 26 letters
// from first on.
func changeCase(first byte, newCaser func(language.Tag, ...cases.Option) cases.Caser) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		return toStrings(args[0], func(a *mem.Account, texts *column.Column) column.Column {
			from, to := texts.Span(0, texts.Len)
			if all := texts.Data.Bytes[from:to]; ascii.Valid(all) {
				out := column.Column{Type: texts.Type, Len: texts.Len, Data: mem.Copy(a, all), Offsets: kernel.OffsetsFromZero(a, texts)}
				flipLetters(out.Data.Bytes, first)
				return out
			}
			out, caser := newBuilder(a, texts.Len, to-from), newCaser(language.Und)
			var changed []byte
			for i := range texts.Len {
				if text := texts.BytesAt(i); ascii.Valid(text) {
					flipLetters(out.add(text), first)
				} else {
					changed = recase(caser, text, changed)
					out.add(changed)
				}
			}
			return out.finish()
		})
	}
}

// recase transforms the text in one call, since a letter's case can depend on its neighbours. It reuses scratch.
func recase(caser cases.Caser, text, scratch []byte) []byte {
	const growth = 3 // ΐ has 2 bytes, and 6 in upper case.
	if need := growth*len(text) + 16; cap(scratch) < need {
		scratch = make([]byte, need)
	}
	caser.Reset()
	n, _, _ := caser.Transform(scratch[:cap(scratch)], text, true) // It can fail only for want of room.
	return scratch[:n]
}

// flipLetters changes the case of the 26 letters from first on, eight bytes at a time. The text must be ASCII, so that
// no sum carries into the next byte.
func flipLetters(text []byte, first byte) {
	const ones = 0x0101010101010101
	reaches, passes := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		binary.LittleEndian.PutUint64(text, word^((word+reaches)&^(word+passes)&(0x80*ones))>>2)
	}
	for i, c := range text {
		if c-first < 26 {
			text[i] = c ^ 0x20
		}
	}
}
