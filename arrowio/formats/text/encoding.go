package text

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
)

// A charset turns a file's bytes into UTF-8. The zero value is UTF-8 itself.
type charset struct {
	name     string
	encoding interface{ NewDecoder() *encoding.Decoder }
	unit     int // The bytes of a code unit of UTF-16 or UTF-32, and otherwise 0.
}

var (
	utf16LE = charset{"utf-16-le", strictUnicode{unit: 2}, 2}
	utf16BE = charset{"utf-16-be", strictUnicode{bigEndian: true, unit: 2}, 2}
	utf32LE = charset{"utf-32-le", strictUnicode{unit: 4}, 4}
	utf32BE = charset{"utf-32-be", strictUnicode{bigEndian: true, unit: 4}, 4}
)

// golang.org/x/text's BOMOverride knows no UTF-32, and would put every UTF-8 file through a decoder.
// The longer marks come first, since UTF-32's starts with UTF-16's.
var byteOrderMarks = []struct {
	mark    string
	charset charset
}{{"\xff\xfe\x00\x00", utf32LE}, {"\x00\x00\xfe\xff", utf32BE}, {"\xef\xbb\xbf", charset{}}, {"\xff\xfe", utf16LE}, {"\xfe\xff", utf16BE}}

// charsetOf returns the charset of a file that starts with head, and the length of its byte order
// mark. The mark outranks what the user named, so that one dataset can hold files of both kinds.
func charsetOf(head []byte, named charset) (charset, int, error) {
	for _, m := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(m.mark)) {
			return m.charset, len(m.mark), nil
		}
	}
	// Such a file may well be valid UTF-8, so nothing later would notice.
	if named.unit == 0 && len(head) >= 4 && (head[0] == 0) != (head[1] == 0) && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) {
		likely := utf16LE
		if head[0] == 0 {
			likely = utf16BE
		}
		return named, 0, fmt.Errorf("every other byte is zero, as in UTF-16 without a byte order mark. If that is what it is, pass encoding=%q", likely.name)
	}
	return named, 0, nil
}

// ToUTF8 returns a whole text without its byte order mark, and decoded if that mark is of UTF-16 or UTF-32.
func ToUTF8(text []byte) ([]byte, error) {
	c, mark, _ := charsetOf(text, charset{}) // Its guess at UTF-16 without a mark is for a reader that takes encoding=.
	if c.encoding == nil {
		return text[mark:], nil
	}
	return c.encoding.NewDecoder().Bytes(text[mark:])
}

// Valid reports whether a part of the text was valid in the file's encoding.
func (c charset) Valid(part []byte) bool {
	if c.encoding == nil || c.unit != 0 {
		return vectorutf8.Valid(part)
	}
	// The library's decoders put U+FFFD for what they cannot read.
	return !bytes.Contains(part, []byte("\uFFFD"))
}

// Invalid words why a part of the text is not Valid, to follow its name.
func (c charset) Invalid(part []byte) error {
	if c.unit != 0 {
		return fmt.Errorf("holds half of a surrogate pair, or another code that is no character of %s, in %s. Mend the text",
			c.name, Quote(bytes.ToValidUTF8(part, []byte("\uFFFD"))))
	} else if c.encoding != nil {
		return fmt.Errorf("holds %s, which is not valid %s. Pass the encoding= that the file was saved in", Quote(part), c.name)
	}
	at := 0
	for at < len(part) {
		r, size := utf8.DecodeRune(part[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return fmt.Errorf(`is not UTF-8 (at %s). Pass the encoding that the file was saved in, such as encoding="cp1252" for Windows`,
		Quote(part[max(0, at-20):]))
}
