package text

import (
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"headrace/arrowio/storage"
)

// A strictUnicode decodes UTF-16 or UTF-32. The library's decoders put U+FFFD for half a surrogate pair,
// and a file may hold that character itself. This one puts bytes that are not UTF-8, so the record fails.
type strictUnicode struct {
	transform.NopResetter
	bigEndian bool
	unit      int
}

// notUTF8 is as long as U+FFFD, by which checkpoints count it.
const notUTF8 = "\xff\xff\xff"

func (u strictUnicode) NewDecoder() *encoding.Decoder { return &encoding.Decoder{Transformer: u} }

func (u strictUnicode) word(src []byte) rune {
	if u.bigEndian {
		return rune(src[0])<<8 | rune(src[1])
	}
	return rune(src[1])<<8 | rune(src[0])
}

func (u strictUnicode) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for len(src)-read >= u.unit {
		r, size := u.word(src[read:]), u.unit
		switch {
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case u.unit == 4 && u.bigEndian:
			r = r<<16 | u.word(src[read+2:])
		case u.unit == 4:
			r |= u.word(src[read+2:]) << 16
		case !utf16.IsSurrogate(r):
		case len(src)-read >= 4:
			if pair := utf16.DecodeRune(r, u.word(src[read+2:])); pair != utf8.RuneError {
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
	if read < len(src) && atEOF {
		return written, read, storage.CutShort("inside a character")
	} else if read < len(src) {
		return written, read, transform.ErrShortSrc
	}
	return written, read, nil
}
