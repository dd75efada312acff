package jsonl

import (
	"bytes"
	"encoding/json"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A checker compares each good row with what encoding/json makes of its line.
type checker struct {
	t     *testing.T
	lines [][]byte
}

func (c *checker) Fail(err error) {
	require.NotEmpty(c.t, c.lines, "%s", err)
	if json.Valid(c.lines[0]) {
		require.NotContains(c.t, err.Error(), "the JSON ends")
	}
	require.NotErrorAs(c.t, err, new(formats.Misfit))
	c.lines = c.lines[1:]
}

func (c *checker) Rows(rows column.Column) {
	defer rows.Release()
	for row := range rows.Len {
		if line := c.lines[0]; json.Valid(line) && utf8.Valid(line) {
			var want any
			decoder := json.NewDecoder(bytes.NewReader(line))
			decoder.UseNumber()
			require.NoError(c.t, decoder.Decode(&want))
			c.compare(want, &rows, row)
		}
		c.lines = c.lines[1:]
	}
}

func (c *checker) compare(want any, got *column.Column, row int) {
	require.Equal(c.t, want == nil, got.IsNull(row))
	if got.Type.JSON && want != nil {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(got.BytesAt(row)))
		decoder.UseNumber()
		require.NoError(c.t, decoder.Decode(&value))
		require.Equal(c.t, want, value)
		return
	}
	switch want := want.(type) {
	case string:
		require.Equal(c.t, want, string(got.BytesAt(row)))
	case bool:
		require.True(c.t, got.Type.Kind == column.String || want == (got.Data.Bytes[row] == 1))
	case json.Number:
		if value, _ := strconv.ParseFloat(string(want), 64); got.Type.Kind == column.Float64 {
			require.Equal(c.t, value, mem.View[float64](got.Data)[row])
		} else if got.Type.Kind == column.Int64 {
			require.Equal(c.t, value, float64(mem.View[int64](got.Data)[row]))
		}
	case []any:
		if from, to := got.Span(row, row+1); got.Type.Kind == column.List {
			require.Len(c.t, want, to-from)
			for i, item := range want {
				c.compare(item, &got.Children[0], from+i)
			}
		}
	case map[string]any:
		for i, f := range got.Type.Fields {
			if utf8.ValidString(f.Name) && !bytes.ContainsRune([]byte(f.Name), utf8.RuneError) {
				c.compare(want[f.Name], &got.Children[i], row)
			}
		}
	}
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{
		`"a":1,"b":[1.5,null],"c":{"d":"x\n\u00e9\ud83d\ude00"}}` + "\n" + `{"c": null, "a": 2, "a": 3}`,
		`"a rather long name": [{"x": true}, {}], "e": {}}` + "\n\n" + `{"a rather long nape": [{"y": NaN}]}`,
		`"a":"\ud800"}` + "\n" + `{"a":"b` + "\n" + `{"a":-1e400,"b":18446744073709551615}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		data := append([]byte("{   "), rest...)
		file := formattest.Write(t, "a.jsonl", data)
		objects, err := New([]storage.File{file}, nil, Defaults(), surveyOf(t, file))
		if err != nil {
			return
		}
		if bytes.ContainsAny(data, "\r\ufeff") {
			formattest.Scan(t, objects, file, nil, &formattest.Discard{}, nil)
			return
		}
		c := checker{t: t}
		for line := range bytes.Lines(data) {
			if len(bytes.Trim(line, " \t\n")) > 0 {
				c.lines = append(c.lines, line)
			}
		}
		formattest.Scan(t, objects, file, nil, &c, nil)
		require.Empty(t, c.lines)
	})
}
