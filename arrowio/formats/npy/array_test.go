package npy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func FuzzAnArrayHasAsManyValuesAsItsShape(f *testing.F) {
	f.Add("'>i2', 'fortran_order': True, 'shape': (2, 3)", make([]byte, 12))
	f.Add("'<c8', 'fortran_order': False, 'shape': ()", make([]byte, 8))
	f.Add("'<U1', 'fortran_order': True, 'shape': (0, 2, 2)", []byte{})
	f.Fuzz(func(t *testing.T, entries string, data []byte) {
		header := "{'descr': " + entries + "}\n"
		array, err := OpenArray(append([]byte(magic+"\x01\x00"+string([]byte{byte(len(header)), 0})+header), data...))
		if err != nil || column.Product(array.Shape) > 1<<20 {
			return
		}
		account := new(mem.Account)
		if values, err := array.Values(account); err == nil {
			require.Same(t, array.Item, values.Type)
			require.Equal(t, column.Product(array.Shape), values.Len)
			values.Release()
		}
		require.Zero(t, account.Used())
	})
}
