package text

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
)

// Names in these two tables are in lower case, and have no hyphens or underscores.
var (
	// unindexed are the charsets that are not taken from the library's index.
	unindexed = map[string]charset{
		"": {}, "utf8": {}, "utf8sig": {},
		"utf16": utf16LE, "utf16le": utf16LE, "csunicode": utf16LE, "iso10646ucs2": utf16LE, "utf16be": utf16BE,
		"utf32": utf32LE, "utf32le": utf32LE, "utf32be": utf32BE,
		"maccyrillic": {name: "mac-cyrillic", encoding: charmap.MacintoshCyrillic},
	}
	// ianaNames has the index's name for an encoding that it knows by no other, or for a superset of it.
	ianaNames = map[string]string{
		"ascii": "us-ascii", "latin1": "latin1", "l9": "latin-9", "macroman": "macintosh", "koi8r": "koi8-r",
		"cp874": "windows-874", "tis620": "windows-874", "iso885911": "windows-874",
		"cp932": "shift_jis", "ms932": "shift_jis", "sjis": "shift_jis", "shiftjis": "shift_jis", "windows31j": "shift_jis",
		"cp949": "euc-kr", "korean": "euc-kr", "ksc5601": "euc-kr", "ksc56011987": "euc-kr", "ksc56011989": "euc-kr",
		"csksc56011987": "euc-kr", "isoir149": "euc-kr",
		"gb2312": "gbk", "gb231280": "gbk", "chinese": "gbk", "csgb2312": "gbk", "csiso58gb231280": "gbk", "isoir58": "gbk",
		"cp950": "big5", "big5hkscs": "big5",
	}
)

var (
	punctuation = strings.NewReplacer("-", "", "_", "")
	// respell turns Python's spelling of a family of names into IANA's.
	respell = strings.NewReplacer("cp125", "windows-125", "iso8859", "iso-8859", "euc_", "euc-", "iso2022_", "iso-2022-")
)

// charsetNamed takes Python's and IANA's names.
func charsetNamed(name string) (charset, error) {
	lower := strings.ToLower(name)
	bare := punctuation.Replace(lower)
	if known, ok := unindexed[bare]; ok {
		return known, nil
	}
	found, _ := ianaindex.IANA.Encoding(cmp.Or(ianaNames[bare], respell.Replace(lower)))
	if found == nil {
		return charset{}, fmt.Errorf(`encoding=%q is not known. Use one such as "utf-8", "utf-16", "cp1252", "latin-1", "shift_jis" or "gbk"`, name)
	}
	return charset{name: name, encoding: found}, nil
}
