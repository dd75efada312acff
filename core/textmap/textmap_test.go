package textmap

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The texts differ only in their lengths and in a few bytes, and zeros look like a key's padding.
func TestItAgreesWithGosMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var data []byte
	bounds := []int64{0}
	for range 5_000 {
		text := make([]byte, r.IntN(2*Inline))
		if len(text) > 0 {
			text[r.IntN(len(text))] = []byte{0, 1, 0xff}[r.IntN(3)]
		}
		data = append(data, text...)
		bounds = append(bounds, int64(len(data)))
	}
	m, want := New(0), map[string]int64{}
	for i := range 1_000 {
		text := data[bounds[i]:bounds[i+1]]
		m.Add(text).Value++
		if want[string(text)]++; 2*len(want) > len(m.Entries) {
			m.MoveTo(make([]Entry, 2*len(m.Entries)))
		}
	}
	places := make([]int64, len(bounds)-1)
	m.FindAll(data, bounds, places)
	for i, place := range places {
		text, e := string(data[bounds[i]:bounds[i+1]]), &m.Entries[place]
		require.Equal(t, want[text], e.Value)
		require.True(t, e.Value == 0 || string(m.Text(e)) == text)
	}
}
