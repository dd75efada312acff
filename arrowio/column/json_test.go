package column_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/mem"
)

const turnType = `{"dict":[["role","string"],["n","int8"],["p","float32"],["ok","bool"],["png","bytes"],["any",{"list":"json"}]]}`

func convertJSON(t *rapid.T, a *mem.Account, text string) (column.Column, error) {
	typ, err := column.ParseType([]byte(turnType))
	require.NoError(t, err)
	values := column.FromStrings(a, column.String, []string{text})
	defer values.Release()
	values.Type = column.JSON()
	return column.Convert(a, &values, typ)
}

func TestJSONGoesToColumnsAndBack(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		for text, want := range map[string]string{
			`{}`: `{"role":null,"n":null,"p":null,"ok":null,"png":null,"any":null}`,
			`{"any":[1,{"a":"b"},null],"png":{"headrace.kind":"bytes","data":"/w=="},"ok":true,"p":2,"n":-128,"role":"é\n"}`: `{"role":"é\n",` +
				`"n":-128,"p":2e+00,"ok":true,"png":{"headrace.kind":"bytes","data":"/w=="},"any":[1,{"a":"b"},null]}`,
		} {
			columns, err := convertJSON(t, a, text)
			require.NoError(t, err)
			back, err := column.Convert(a, &columns, column.JSON())
			require.NoError(t, err)
			require.Equal(t, want, string(back.BytesAt(0)))
			columns.Release()
			back.Release()
		}
	})
}

func TestJSONThatWouldLoseSomethingDoesNotConvert(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		for _, text := range []string{`[]`, `{"new":1}`, `{"n":128}`, `{"n":0.5}`, `{"n":"1"}`, `{"role":1}`, `{"ok":1}`,
			`{"p":1e39}`, `{"png":"a"}`, `{"png":{"data":""}}`, `{"any":{}}`} {
			_, err := convertJSON(t, a, text)
			require.ErrorAs(t, err, new(*column.RowError), text)
		}
	})
}
