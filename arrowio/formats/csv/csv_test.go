package csv

import (
	"bytes"
	reference "encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/storage"
)

func ignore(string, ...any) {}

func TestCuttingNearTheEndAgreesWithParsingFromTheStart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 600 {
		d := newDialect(", "[round%2], `"`)
		alphabet := []string{"\"\"\"a, \n\r", "\",\n", "\"" + strings.Repeat("aaaa,\n", 300)}[round%3]
		data := make([]byte, r.IntN(10_000), 10_100)
		for i := range data {
			data[i] = alphabet[r.IntN(len(alphabet))]
		}
		padded, want := append(data, "x\n"...), 0
		var scratch []byte
		for i := 0; i < len(data); {
			if i = d.record(padded, i, &scratch, func(int, field) {}); i <= len(data) && data[i-1] == '\n' {
				want = i
			}
		}
		require.Equal(t, want, d.cut(data, '\n'))
	}
}

func TestAGridGivesWhatRowByRowGives(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	odd := []string{"", " 7", "007", "-0", "NA", "x", "1,2", "1\n2", "1\r2", "0.5", "1e3", "-123456789012", "99999999999999999999", "\n,,\n"}
	o := Defaults()
	o.Dtypes.Type = column.StructOf([]column.Field{
		{Name: "a", Type: column.Scalar(column.Int64)}, {Name: "c", Type: column.Scalar(column.Float32)},
	}, false)
	for round := range 40 {
		var plain, quoted strings.Builder
		for row := range 3000 {
			values, end := []string{fmt.Sprint(r.Int64N(1 << r.IntN(40))), fmt.Sprint("w", row), fmt.Sprint(r.Float32())}, "\r\n"[round%2:]
			if row == 0 {
				values = []string{"a", "b", "c"}
			} else if row > 200 && r.IntN(600) == 0 {
				values[r.IntN(3)] = odd[r.IntN(len(odd))]
			}
			plain.WriteString(strings.Join(values, ",") + end)
			if values[1] == fmt.Sprint("w", row) && !strings.ContainsAny(values[0]+values[2], ",\r\n") {
				values[1] = `"` + values[1] + `"` // A quote in each row leaves no grid.
			}
			quoted.WriteString(strings.Join(values, ",") + end)
		}
		var records [2]formattest.Records
		for i, data := range []string{plain.String(), quoted.String()} {
			file := formattest.Write(t, "a.csv", []byte(data))
			table, err := New([]storage.File{file}, nil, o, formats.SampleOnly, ignore)
			require.NoError(t, err)
			formattest.Scan(t, table, file, nil, &records[i], nil)
		}
		require.Equal(t, records[1], records[0])
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2.5\n,NA\n", "a,b\r\n\"x\"\"\n\",y\"\r\n\"z", "Title\n\na;b;\n1,5;2024-01-01;\n", "sep=|\ra|b\rtrue|\xff\r",
		"1\t0\n2\n3\t4\t5\n", "a, b\n1, \"x\" y\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := formattest.Write(t, "a.csv", data)
		// Whatever is detected, the size of the pieces changes nothing.
		var counts [2]formattest.Discard
		for i, limit := range []storage.Limit{storage.DefaultLimit, 64} {
			o := Defaults()
			o.MaxRecordBytes = limit
			if table, err := New([]storage.File{file}, nil, o, formats.SampleOnly, ignore); err == nil {
				formattest.Scan(t, table, file, nil, &counts[i], nil)
			}
		}
		if counts[1].Bad == 0 && counts[1].Good > 0 && counts[0].Good > 0 {
			require.Equal(t, counts[0], counts[1])
		}

		// What encoding/csv accepts, we read alike, apart from our ways with spaces, CRs and empty rows.
		rows, err := reference.NewReader(bytes.NewReader(data)).ReadAll()
		if err != nil || len(rows) == 0 || !utf8.Valid(data) || bytes.ContainsAny(data, "\r\t \x00=\ufeff") || bytes.HasPrefix(data, []byte("PK")) ||
			bytes.HasPrefix(data, []byte("BZh")) || bytes.Contains(data, []byte("*M\x18")) {
			return
		}
		o := Options{
			Options: text.Defaults(), Dtypes: column.Declared{Type: column.Scalar(column.String)}, Delimiter: new(","), Quote: `"`, QuoteGiven: true,
			Names: uniqueNames(make([]string, len(rows[0]))), SkipRows: new(int64(0)), NullValues: []string{},
		}
		want := nonEmpty(rows)
		if len(want) == 0 {
			return
		}
		table, err := New([]storage.File{file}, nil, o, formats.SampleOnly, ignore)
		require.NoError(t, err)
		records, _ := formattest.Read(t, table, file)
		got := make([][]string, len(records))
		for i, record := range records {
			require.Empty(t, record.Err)
			for _, name := range o.Names {
				got[i] = append(got[i], record.Values[name].(string))
			}
		}
		require.Equal(t, want, nonEmpty(got))
	})
}

func nonEmpty(rows [][]string) (kept [][]string) {
	for _, values := range rows {
		if filled(values) > 0 {
			kept = append(kept, values)
		}
	}
	return kept
}

func BenchmarkNumbers(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	data := []byte(strings.Repeat("x,y,", 19) + "x,y\n")
	for len(data) < 16<<20 {
		for c := range 13 {
			data = fmt.Appendf(data, "%.*f,", 2+c%5, 100*r.NormFloat64())
		}
		for c := range 27 {
			data = fmt.Appendf(data, "%d,", r.IntN(10<<(c%20)))
		}
		data[len(data)-1] = '\n'
	}
	file := formattest.Write(b, "a.csv", data)
	table, err := New([]storage.File{file}, nil, Defaults(), formats.SampleOnly, ignore)
	require.NoError(b, err)
	b.SetBytes(file.Size)
	for b.Loop() {
		formattest.Scan(b, table, file, nil, &formattest.Discard{}, nil)
	}
}
