package chars

import "unicode/utf8"

// AppendByteLevel appends the visible character that stands for each byte in a byte-level vocabulary. Those that are
// visible in Latin-1 stand for themselves, and the others are numbered in order from U+0100.
func AppendByteLevel(dst, text []byte) []byte {
	for _, b := range text {
		r := rune(b)
		switch {
		case b <= ' ':
			r += 0x100
		case 0x7F <= b && b <= 0xA0:
			r += 0x121 - 0x7F
		case b == 0xAD:
			r = 0x143
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
