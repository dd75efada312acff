package csv

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

func TestObservedTypesHoldEveryValue(t *testing.T) {
	spellings := []string{
		"", "NA", "NaN", "7", "-7", "0", "007", "12.0", "-3.0", "1.000", "0.5", "-0.25", "1,5", "1,234", "1.234,5", "1,234.5", "1e3", "1e999", "+4",
		"9007199254740993", "18446744073709551615", "-9223372036854775809", "true", "x", "2024-01-31", "2024-01-31 01:02:03.000000004",
		"2024-01-31T01:02Z", `"5"`, `"a""b"`, " 8 ", "5.", "inf", "-",
	}
	r, read := rand.New(rand.NewPCG(5, 6)), 0
	for range 100 {
		delimiter := string(";\t"[r.IntN(2)])
		file := func() (storage.File, []string) {
			values := []string{spellings[r.IntN(len(spellings))], spellings[r.IntN(len(spellings))]}
			rows := strings.Repeat(values[0]+delimiter+"y\n", 5) + strings.Repeat(values[r.IntN(2)]+delimiter+"y\n", 5)
			return formattest.Write(t, "a.csv", []byte("a"+delimiter+"b\n"+rows)), values
		}
		sampled, early := file()
		unsampled, late := file()
		files := []storage.File{sampled, unsampled}
		for range 2 * 8 { // The sample takes every other one of these.
			files = append(files, sampled)
		}
		o := Defaults()
		o.Header = new(true)
		table, err := New(files, nil, o, func(o formats.Observer) (found []json.RawMessage, _ error) {
			for _, file := range files[:2] {
				own, err := o.Observe(t.Context(), new(mem.Account), file, 2)
				require.NoError(t, err)
				found = append(found, own)
			}
			return found, nil
		}, ignore)
		if err != nil {
			require.ErrorContains(t, err, "more than one way")
			continue
		}
		var whole, bySample formattest.Discard
		formattest.Scan(t, table, sampled, nil, &whole, nil)
		formattest.Scan(t, table, unsampled, nil, &whole, nil)
		require.Equal(t, formattest.Discard{Good: 20}, whole, "%q, then %q, as %s", early, late, table.Type())
		read++

		// Numbers that the sample's types read whole keep those types, and states know the reader by them in any case.
		if first, err := New(files, nil, o, formats.SampleOnly, ignore); err == nil {
			require.Equal(t, first.Type(), table.(formats.Retyped).TypeInStates())
			formattest.Scan(t, first, unsampled, nil, &bySample, nil)
			if bySample.Bad == 0 && first.Type().Fields[0].Type.Kind == column.Int64 {
				require.Equal(t, first.Type(), table.Type(), "%q, then %q", early, late)
			}
		}
	}
	require.Greater(t, read, 60)
}
