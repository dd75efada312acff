package jsonl

import (
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func FuzzADocumentDoesNotDependOnThoseBeforeIt(f *testing.F) {
	declared, err := column.ParseType([]byte(`{"dict": [["a", "float32"], ["s", "string"], ["l", {"list": {"dict": [["n", "int8"]]}}]]}`))
	require.NoError(f, err)
	f.Add("{\n  \"a\":\n1, \"x\": {\"a\": []}}", "{\n  \"a\":")
	f.Add(`{"l": [{"n": 1, "m": 2}, {}], "s": "\ud83c\udf0a"}`, "\ufeff{\"s\": \"\\")
	f.Add(`{"l": [{"n": 1}, 3]}`, `{"l": [{"n": 2}], "a": NaN}`)
	f.Fuzz(func(t *testing.T, earlier, document string) {
		account := new(mem.Account)
		parse := func(d *Documents, text string) (column.Checksums, error) {
			texts, sums := column.FromStrings(account, column.Bytes, []string{text}), column.Checksums{}
			defer texts.Release()
			values, err := d.Parse(account, &texts)
			if err == nil {
				sums.Add(&values)
				values.Release()
			}
			return sums, err
		}
		fresh, _ := NewDocuments(declared, 8)
		used, _ := NewDocuments(declared, 8)
		_, _ = parse(used, earlier)
		want, wantErr := parse(fresh, document)
		got, err := parse(used, document)
		require.Equal(t, wantErr == nil, err == nil)
		require.Equal(t, want, got)
		require.Zero(t, account.Used())
	})
}
