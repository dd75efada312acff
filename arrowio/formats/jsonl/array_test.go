package jsonl

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// separatorsByByte is the scalar twin of separatorFinder.
func separatorsByByte(data []byte) (places []int) {
	var depth int
	var inString, escaped bool
	for i, c := range data {
		switch {
		case c == '"' && !escaped:
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case (c == ']' || c == '}') && depth == 0:
			return append(places, i)
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			places = append(places, i)
		}
		escaped = c == '\\' && !escaped
	}
	return places
}

func TestSeparatorsAreThoseThatAByteAtATimeGives(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		alphabet := []string{`"\\\,,a`, `"\,[{}]`, `"\,,,[]` + strings.Repeat("a\xfb", 50)}[round%3]
		data := make([]byte, r.IntN(600))
		for i := range data {
			data[i] = alphabet[r.IntN(len(alphabet))]
		}
		var finder separatorFinder
		var places []int
		for start, end := 0, 0; start < len(data); start = end {
			end = min(start+r.IntN(200), len(data))
			finder.find(data[start:end], func(place int) bool {
				places = append(places, start+place)
				return true
			})
		}
		require.Equal(t, separatorsByByte(data), places, "%s", data)
	}
}

func TestAnArrayResumesAtEveryPiece(t *testing.T) {
	items := strings.Repeat(`{"n": 1, "s": "],\\"},`+"\n", 50)
	o := ArrayOptions{Options: Defaults(), Field: new("rows")}
	o.MaxRecordBytes = 100
	for name, data := range formattest.Encodings(t, []byte(`{"a": [[]], "rows": [`+items+`{"n": ?}], "z": 1}`)) {
		file := formattest.Write(t, name, data)
		array, err := NewArrays([]storage.File{file}, nil, o, formats.SampleOnly)
		if name == "zstd" && err != nil { // Its window is over so small a limit.
			continue
		}
		require.NoError(t, err)
		records, blocks := formattest.Read(t, array, file)
		require.Greater(t, blocks, 10)
		require.Len(t, records, 51)
		require.Equal(t, map[string]any{"n": int64(1), "s": `],\`}, records[49].Values)
		require.Contains(t, records[50].Err, "on line 51")
	}
}

// surveyOf returns the formats.Survey that observes one file.
func surveyOf(t testing.TB, file storage.File) formats.Survey {
	return func(o formats.Observer) ([]json.RawMessage, error) {
		found, _ := o.Observe(t.Context(), new(mem.Account), file, 2)
		return []json.RawMessage{found}, nil
	}
}

// An array that encoding/json accepts gives the same objects, and no value fails for its type.
func FuzzArray(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":[1.5,null],"c":{"d":"x\n\u00e9]"}},` + "\n" + `{"c": null, "a": 2.0, "a": 3}]`,
		`{"a": [0, 4, "PER"], "b": 1e400}, {"a": {}, "c": [18446744073709551615, 1.0]} ]`,
		`{"a": "b}, {"a": 1}]`, `{"a": 1},,] {`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		data := append([]byte("[   "), rest...)
		file := formattest.Write(t, "a.json", data)
		array, err := NewArrays([]storage.File{file}, nil, ArrayOptions{Options: Defaults()}, surveyOf(t, file))
		if err != nil {
			return
		}
		var items []json.RawMessage
		if json.Unmarshal(data, &items) != nil || bytes.Contains(data, []byte("\ufeff")) {
			formattest.Scan(t, array, file, nil, &formattest.Discard{}, nil)
			return
		}
		c := checker{t: t}
		for _, item := range items {
			c.lines = append(c.lines, item)
		}
		formattest.Scan(t, array, file, nil, &c, nil)
		require.Empty(t, c.lines)
	})
}
