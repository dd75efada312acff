package bpe

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/propertytest"
	"headrace/core/media/text/chars"
	"headrace/core/media/text/pattern"
	"headrace/core/media/text/wordcache"
)

// The tests in tests/text compare every option with the tokenizers package.

// A plainModel merges as the definition says, in quadratic time.
type plainModel struct {
	Vocab  map[string]int32 `json:"vocab"`
	Merges [][2]string      `json:"merges"`
}

// randomModel has its merges in any order, with some twice. None joins a token to a later "_", unless it ends in one.
func randomModel(rng *rand.Rand) (m plainModel) {
	tokens := []string{"a", "b", "c", "é", "😀", "_"}
	for range 10 + rng.IntN(150) {
		left, right := tokens[rng.IntN(1+rng.IntN(len(tokens)))], tokens[rng.IntN(1+rng.IntN(len(tokens)))]
		if right[0] != '_' || strings.HasSuffix(left, "_") {
			m.Merges, tokens = append(m.Merges, [2]string{left, right}), append(tokens, left+right)
		}
	}
	if rng.IntN(2) == 0 {
		rng.Shuffle(len(m.Merges), func(i, j int) { m.Merges[i], m.Merges[j] = m.Merges[j], m.Merges[i] })
	}
	m.Vocab = map[string]int32{}
	for i, token := range tokens {
		m.Vocab[token] = int32(i)
	}
	return m
}

func (m plainModel) encode(ids []int32, word string) []int32 {
	ranks := map[[2]string]int{}
	for rank, pair := range m.Merges {
		ranks[pair] = rank
	}
	for symbols := strings.Split(word, ""); ; {
		at, best := -1, len(m.Merges)
		for i := range len(symbols) - 1 {
			if rank, ok := ranks[[2]string(symbols[i:])]; ok && rank < best {
				at, best = i, rank
			}
		}
		if at < 0 {
			for _, symbol := range symbols {
				ids = append(ids, m.Vocab[symbol])
			}
			return ids
		}
		symbols = slices.Replace(symbols, at, at+2, symbols[at]+symbols[at+1])
	}
}

func parse(t *testing.T, model any) *Model {
	t.Helper()
	raw, err := json.Marshal(model)
	require.NoError(t, err)
	m, err := Parse(raw)
	require.NoError(t, err)
	return m
}

func TestWordsOfEveryLengthAreMergedAsTheDefinitionSays(t *testing.T) {
	defer func(old bool) { useAVX2 = old }(useAVX2)
	kernels, letters := []bool{false, useAVX2}, []rune("aaabbcé😀_")
	rng := rand.New(rand.NewPCG(1, 1))
	for range 16 {
		plain, text, bounds, want := randomModel(rng), []byte{}, []int32{0}, []int32{}
		for range 150 {
			word := make([]rune, rng.IntN([]int{6, 6, 20, 20, 20, 80}[rng.IntN(6)]))
			for i := range word {
				word[i] = letters[rng.IntN(len(letters))]
			}
			text, want = append(text, string(word)...), plain.encode(want, string(word))
			bounds = append(bounds, int32(len(text)))
		}
		for _, useAVX2 = range kernels {
			m := parse(t, plain)
			if useAVX2 != (rng.IntN(2) == 0) {
				m.cuts = nil
			}
			got, err := m.NewEncoder(wordcache.New(1<<20)).Append([]int32{}, text, bounds[:len(bounds)-1], bounds[1:])
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestAWholeTextIsCutOnlyWhereThatChangesNoID(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	cut := 0
	for round := range 24 {
		plain := randomModel(rng)
		model := map[string]any{"vocab": plain.Vocab, "merges": plain.Merges, "fuse_unk": round&1 == 0, "byte_fallback": true}
		if plain.Vocab["<unk>"] = 1000; round&2 == 0 {
			model["unk_token"] = "<unk>"
		}
		for b := range []int{0, 0x80, 0x100}[round%3] {
			plain.Vocab[fmt.Sprintf("<0x%02X>", b)] = int32(2000 + b)
		}
		var text []byte
		for len(text) < 2*cutAtOnce {
			text = append(text, []string{"a", "a", "b", "c", "é", "😀", "_", "_", "?", "中"}[rng.IntN(10)]...)
		}
		m := parse(t, model)
		cut += min(1, m.cuts.find(make([]int32, len(text)), text, 1, len(text)))
		e := m.NewEncoder(wordcache.New(1 << 20))
		want, err := e.AppendWord(nil, text)
		require.NoError(t, err)
		got, err := e.Append(nil, text, []int32{0}, []int32{int32(len(text))})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	require.Greater(t, cut, 20)
}

func TestALongWordWithoutASpaceIsMerged(t *testing.T) {
	m, err := Parse([]byte(`{"merges": ["#version: 0.2", "a a", "aa aa"], "vocab": {"a": 0, "aa": 1, "\u0061aaa": 2}}`))
	require.NoError(t, err)
	ids, err := m.NewByteLevelEncoder(wordcache.New(1<<20), ByteLevel{UseRegex: true}).Append(nil, []byte(strings.Repeat("a", 1<<18+3)))
	require.NoError(t, err)
	require.True(t, slices.Equal(append(slices.Repeat([]int32{2}, 1<<16), 1, 0), ids))
}

func TestNothingIsTouchedBeyondTheTextOrTheRoom(t *testing.T) {
	plain := plainModel{Vocab: map[string]int32{}, Merges: [][2]string{}}
	for b := range 256 {
		plain.Vocab[string(chars.AppendByteLevel(nil, []byte{byte(b)}))] = int32(b)
	}
	m, rng := parse(t, plain), rand.New(rand.NewPCG(3, 3))
	texts, rooms := propertytest.Guarded[byte](t, 1000), propertytest.Guarded[int32](t, 1500)
	parts := []string{" ", " ", "a", "word", " several", strings.Repeat("-", 20), "'", "'l", "1", "\n", "é", "\xf0\x9f"}
	for _, splits := range [][]pattern.Pattern{nil, {pattern.Digit}} {
		e := m.NewByteLevelEncoder(wordcache.New(1<<20), ByteLevel{Splits: splits, UseRegex: true})
		for range 2000 {
			text := texts[len(texts)-1-rng.IntN(1+rng.IntN(len(texts))):]
			for at := 0; at < len(text); {
				at += copy(text[at:], parts[rng.IntN(len(parts))])
			}
			ids, err := e.Append(rooms[rng.IntN(len(rooms)):][:0], text)
			require.NoError(t, err)
			require.True(t, slices.EqualFunc(ids, text, func(id int32, b byte) bool { return id == int32(b) }), "%q", text)
		}
	}
}

func TestAMissingUnknownTokenIsAnErrorOnlyWhenItIsNeeded(t *testing.T) {
	m, err := Parse([]byte(`{"vocab": {"a": 7}, "merges": [], "unk_token": "<unk>", "dropout": 0.0, "other": [{"x": "}"}]}`))
	require.NoError(t, err)
	e := m.NewEncoder(wordcache.New(0))
	ids, err := e.AppendWord(nil, []byte("aa"))
	require.NoError(t, err)
	require.Equal(t, []int32{7, 7}, ids)
	_, err = e.AppendWord(nil, []byte("ab"))
	require.EqualError(t, err, `the tokenizer has no token for "b", and its vocabulary lacks its unk_token "<unk>"`)
}

func TestABadModelIsRefusedByName(t *testing.T) {
	for model, problem := range map[string]string{
		`{"vocab": {"a": 0}, "merges": [], "dropout": 0.1}`: "dropout of 0.1",
		`{"vocab": {"a": 0}}`:                               `needs both "vocab" and "merges"`,
		`{"vocab": {"a": 0}, "merges": [["a", "a"]]}`:       `lacks "aa"`,
		`{"vocab": {"a": 0}, "merges": ["a a a"]}`:          `"a a a" is not two tokens`,
		`{"vocab": {"a": 0}, "merges": [["a"]]}`:            `"merges" is not valid`,
		`{"vocab": {"a": -1}, "merges": []}`:                "where an id should be",
		`{"vocab": {"a": 99999999999}, "merges": []}`:       "the largest that is supported",
		`{"vocab": {}, "merges": [], "fuse_unk": 3}`:        `"fuse_unk" is not valid`,
		`{"vocab": {"a\`:                                    "a string has no end",
	} {
		_, err := Parse([]byte(model))
		require.ErrorContains(t, err, problem, model)
	}
}
