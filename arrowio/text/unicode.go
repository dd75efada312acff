package text

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// A strictUnicode decodes UTF-16 or UTF-32. The library's decoders put U+FFFD for half a surrogate pair,
// and a file may hold that character itself. This one puts bytes that are not UTF-8, so the record fails.
type strictUnicode struct {
	transform.NopResetter
	order binary.ByteOrder
	unit  int
}

// notUTF8 is as long as U+FFFD, by which checkpoints count it.
const notUTF8 = "\xff\xff\xff"

func (u strictUnicode) NewDecoder() *encoding.Decoder { return &encoding.Decoder{Transformer: u} }

func (u strictUnicode) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for len(src)-read >= u.unit {
		r, size := rune(u.order.Uint16(src[read:])), u.unit
		switch {
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case u.unit == 4:
			r = rune(u.order.Uint32(src[read:]))
		case !utf16.IsSurrogate(r):
		case len(src)-read >= 4:
			if pair := utf16.DecodeRune(r, rune(u.order.Uint16(src[read+2:]))); pair != utf8.RuneError {
				r, size = pair, 4
			}
		case !atEOF:
			return written, read, transform.ErrShortSrc
		}
		if read += size; utf8.ValidRune(r) {
			written += utf8.EncodeRune(dst[written:], r)
		} else {
			written += copy(dst[written:], notUTF8)
		}
	}
	if read < len(src) {
		return written, read, transform.ErrShortSrc
	}
	return written, read, nil
}
