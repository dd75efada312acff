package unigram

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/media/text/wordcache"
)

func randomText(rng *rand.Rand, alphabet []string, length int) string {
	var text strings.Builder
	for range length {
		text.WriteString(alphabet[rng.IntN(len(alphabet))])
	}
	return text.String()
}

// Sums of tenths tie on paper, and round differently after each prefix.
func TestPartsGiveTheIDsOfWholeWords(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		vocab := [][]any{{[]string{"?", ".?a", "<unk>"}[rng.IntN(3)], 0}, {"<0x3F>", -9}, {"<0x21>", -9}}
		for range 12 {
			alphabet := [][]string{{"a", "b"}, {"."}, {"é", "a"}, {"!", "?"}}[rng.IntN(4)]
			vocab = append(vocab, []any{randomText(rng, alphabet, 1+rng.IntN(3)), -0.1 * float64(1+rng.IntN(9))})
		}
		raw, _ := json.Marshal(map[string]any{"vocab": vocab, "unk_id": 0, "byte_fallback": rng.IntN(2) == 0})
		m, err := Parse(raw)
		require.NoError(t, err)

		var text []byte
		var starts, ends, want []int32
		for range 100 {
			length := 1 + rng.IntN(12)
			if rng.IntN(8) == 0 {
				length = rng.IntN(400) + maxCutWord - 300
			}
			word := randomText(rng, []string{"a", "b", ".", ".", "é", "ü", "!", "?"}, length)
			starts, text = append(starts, int32(len(text))), append(text, word...)
			ends, text = append(ends, int32(len(text))), append(text, "  "[rng.IntN(3):]...)
			want, _ = m.NewEncoder().AppendWord(want, []byte(word))
		}
		cache := wordcache.New(1 << 16)
		got, err := m.NewEncoder().Append(nil, text, starts, ends, cache)
		cache.Release()
		require.NoError(t, err)
		require.Equal(t, want, got, "%s", raw)
	}
}

func TestABadModelIsRefusedWithItsCause(t *testing.T) {
	for raw, want := range map[string]string{
		`{"unk_id": 0}`:                         "it needs a vocab",
		`[]`:                                    "it needs a vocab",
		`{"vocab": {}}`:                         "its vocab must be a list",
		`{"vocab": [["a", 0], ["b"]]}`:          "entry 1 of its vocab is not a token and a score",
		`{"vocab": [["a", 0], ["b`:              "entry 1 of its vocab",
		"{\"vocab\": [[\"\xff\", 0]]}":          "entry 0 of its vocab",
		`{"vocab": [["a", null]]}`:              `the score of token 0, "null"`,
		`{"vocab": [["a", -1e300]]}`:            "is not a number between",
		`{"vocab": [["a", 0]], "unk_id": 1}`:    "its unk_id is 1, but it has 1 tokens",
		`{"vocab": [], "byte_fallback": "yes"}`: "byte_fallback",
	} {
		_, err := Parse([]byte(raw))
		require.ErrorContains(t, err, want, raw)
	}
}
