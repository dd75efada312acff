package text

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
)

func TestAForeignCheckpointIsRefused(t *testing.T) {
	for _, data := range []string{"a\nb\n", "\xff\xfea\x00\n\x00"} {
		file := formattest.Write(t, "a.txt", []byte(data))
		for _, from := range []formats.Checkpoint{{}, {0}, {-1, 1}, {0, 0}, {99, 1}} {
			var records formattest.Records
			formattest.Scan(t, Lines{Defaults()}, file, from, &records, nil)
			require.Len(t, records, 1)
			require.NotEmpty(t, records[0].Err)
		}
	}
}

func TestTheLimitIsTheLongestLineAllowed(t *testing.T) {
	for name, data := range formattest.Encodings(t, []byte("1234\n12\n1234\n12345\n1\n")) {
		records, _ := formattest.Read(t, Lines{Options{MaxRecordBytes: 4}}, formattest.Write(t, name, data))
		require.Len(t, records, 4)
		require.Contains(t, records[3].Err, "line 4 is longer than 4 bytes")
	}
}

func TestAnEncodingHasPythonsNameAndIANAs(t *testing.T) {
	for _, c := range []struct{ names, stored, want string }{
		{"latin-1 latin_1 iso8859-1 ISO-8859-1", "\x80\xfc", "\u0080ü"},
		{"cp1252 windows-1252", "\x80\xfc", "€ü"},
		{"cp932 sjis Shift_JIS windows-31j", "\x95\x5c", "表"},
		{"gb2312 gbk", "\xd6\xd0", "中"},
		{"mac-cyrillic", "\x80", "А"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			records, _ := formattest.Read(t, Lines{Options{name, 100}}, formattest.Write(t, "a.txt", []byte(c.stored)))
			require.Equal(t, formattest.Records{{Values: map[string]any{"text": c.want}}}, records, name)
		}
	}
}

func TestASCIIHasNoOtherCharacters(t *testing.T) {
	records, _ := formattest.Read(t, Lines{Options{"ascii", 100}}, formattest.Write(t, "a.txt", []byte("a\né\n")))
	require.Len(t, records, 2)
	require.Equal(t, "a", records[0].Values["text"])
	require.Contains(t, records[1].Err, "not valid ascii")
}

func TestAFileThatEndsInsideACharacterIsCutShort(t *testing.T) {
	for _, data := range []string{"\xff\xfea\x00\n\x00b", "\xff\xfea\x00\n\x00\x3d\xd8b", "\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00b\x00"} {
		records, _ := formattest.Read(t, Lines{Defaults()}, formattest.Write(t, "a.txt", []byte(data)))
		require.Len(t, records, 2)
		require.Equal(t, "a", records[0].Values["text"])
		require.Contains(t, records[1].Err, "it ends inside a character")
	}
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"a\r\n\nb", "a\rb\r", "\xef\xbb\xbfa\n\xff\n", "\xff\xfea\x00\n\x00b", strings.Repeat("some words\n", 20)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		records, _ := formattest.Read(t, Lines{Options{MaxRecordBytes: 40}}, formattest.Write(t, "a.txt", data))
		if !utf8.Valid(data) || bytes.ContainsAny(data, "\r\ufeff") {
			return
		}
		var joined string
		for _, r := range records {
			if r.Err != "" {
				return
			}
			joined += r.Values["text"].(string) + "\n"
		}
		require.Equal(t, strings.TrimSuffix(string(data), "\n"), strings.TrimSuffix(joined, "\n"))
	})
}
