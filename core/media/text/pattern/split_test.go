package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The tests in tests/text compare every pattern with the tokenizers package. These compare the kernels.

func withKernel(k int, f func()) {
	defer func(old func() int) { kernel = old }(kernel)
	kernel = func() int { return k }
	f()
}

func pieces(p Pattern, text string) (found []string) {
	start := int32(0)
	for _, end := range p.AppendEnds(nil, []byte(text), 0) {
		found, start = append(found, text[start:end]), end
	}
	return found
}

var (
	plainParts = strings.Split("a|s|t|re|ve|m|ll|d|S|LL|Re|B|the|'|'|'|'s|1|2345| | | |  |\n|\n|\r|\t|\v|/|!|.|-|<|_", "|")
	otherParts = []string{"é", "É", "ſ", "\u0301", "中", "あ", "٣", "\u00a0", "\u2028", "’", "😀", "\x00", "\x1f", "\x7f", "\xff", "\xe2", "\x80", "ǅ", "𐐀"}
)

func randomText(rng *rand.Rand) []byte {
	var text []byte
	others := []int{2, 5, 40, 1000}[rng.IntN(4)]
	for range rng.IntN(150) {
		part := plainParts[rng.IntN(len(plainParts))]
		if rng.IntN(others) == 0 {
			part = otherParts[rng.IntN(len(otherParts))]
		} else if rng.IntN(40) == 0 {
			part = strings.Repeat(part, rng.IntN(80))
		}
		text = append(text, part...)
	}
	return text
}

func TestEveryKernelCutsWhereMatchingPieceByPieceDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		text := randomText(rng)
		for p := GPT2; int(p) < len(known); p++ {
			var want []int32
			for at, matched := 0, false; at < len(text); want = append(want, int32(at+7)) {
				if at, matched = p.Piece(text, at); !matched && p.Tiles() {
					t.Fatalf("pattern %d leaves a gap in %q", p, text)
				}
			}
			for k := range kernel() + 1 {
				withKernel(k, func() {
					if got := p.AppendEnds(nil, text, 7); !slices.Equal(got, want) {
						require.Equal(t, want, got, "pattern %d, kernel %d, %q", p, k, text)
					}
				})
			}
		}
	}
}

func TestASplitterAppliesEachPatternToThePiecesOfTheLast(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var text []byte
	for len(text) < 30*piecesAtOnce {
		text = append(text, randomText(rng)...)
	}
	for p := GPT2; int(p) < len(known); p++ {
		var want, got []string
		for _, outer := range pieces(Digits, string(text)) {
			want = append(want, pieces(p, outer)...)
		}
		require.NoError(t, NewSplitter(Digits, p).Split(text, []int32{0, int32(len(text))}, func(bounds []int32) error {
			for i, end := range bounds[1:] {
				got = append(got, string(text[bounds[i]:end]))
			}
			return nil
		}))
		require.Equal(t, want, got, "pattern %d", p)
	}
}

func TestOnlyTheWholeOfAKnownExpressionIsRecognized(t *testing.T) {
	const qwen = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}| ?[^\\s\\p{L}\\p{N}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+"
	p, ok := Recognize(qwen)
	require.True(t, ok)
	require.Equal(t, []string{"I", "'LL", " pay", " $", "1", "2", ".\n\n", " ", " Ok"}, pieces(p, "I'LL pay $12.\n\n  Ok"))
	for _, regex := range []string{"", qwen + "|x", qwen[1:], `\p{N}{1,4}`} {
		_, ok := Recognize(regex)
		require.False(t, ok, regex)
	}
}
