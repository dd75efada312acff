package wordcache

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A spelling model gives a word's bytes as its ids, without its dashes. It refuses the word "bad".
type spelling struct{ calls int }

func (m *spelling) AppendWord(ids []int32, word []byte) ([]int32, error) {
	if m.calls++; string(word) == "bad" {
		return ids, errors.New("a bad word")
	}
	for _, b := range word {
		if b != '-' {
			ids = append(ids, int32(b)<<23)
		}
	}
	return ids, nil
}

// encode passes the words with a byte between each two, and checks their ids.
func encode(t *testing.T, c *Cache, m *spelling, words ...string) {
	t.Helper()
	var starts, ends []int32
	text, want := []byte{}, []int32{-5}
	for _, word := range words {
		starts, text = append(starts, int32(len(text)+1)), append(append(text, '?'), word...)
		ends = append(ends, int32(len(text)))
		want, _ = new(spelling).AppendWord(want, []byte(word))
	}
	got, err := c.Append([]int32{-5}, slices.Clip(text), starts, ends, m)
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got), "%.200q", words)
}

func randomWords(rng *rand.Rand, n int) []string {
	words := make([]string, n)
	for i := range words {
		size := rng.IntN([]int{4, 4, 8, 8, 18, 18, 40}[rng.IntN(7)])
		if rng.IntN(300) == 0 {
			size = 500 + rng.IntN(20)
		}
		word := []byte(strings.Repeat("-", size))
		for range rng.IntN(size + 1) {
			word[rng.IntN(size)] = "\x00ab\xff"[rng.IntN(4)]
		}
		words[i] = string(word)
	}
	return words
}

func TestTheIDsDoNotDependOnTheLimitAndTheLimitHolds(t *testing.T) {
	defer func(old bool) { useAVX2 = old }(useAVX2)
	kernels := []bool{false, useAVX2}
	for _, limit := range []int{0, tableBytes(fewestBits), 400 << 10, BestLimit} {
		rng, c, m := rand.New(rand.NewPCG(1, 1)), New(limit), &spelling{}
		for round := range 16 {
			useAVX2 = kernels[round%2]
			encode(t, c, m, randomWords(rng, rng.IntN(5000))...)
			require.LessOrEqual(t, c.Bytes(), limit)
		}
		require.Equal(t, limit > 0, c.Bytes() > 0)
		c.SetLimit(limit / 100)
		require.LessOrEqual(t, c.Bytes(), limit/100)
		encode(t, c, m, randomWords(rng, 100)...)
	}
}

func numbered(from, to int) (words []string) {
	for i := from; i < to; i++ {
		words = append(words, fmt.Sprint(strings.Repeat("x", i%20), i))
	}
	return words
}

func TestAWordIsEncodedOnceWhileThereIsRoom(t *testing.T) {
	c, m := New(BestLimit), &spelling{}
	encode(t, c, m, "a", "a word of more than fifteen bytes", "a", "", "a word of more than fifteen bytes")
	require.Equal(t, 2, m.calls)
	defer func(old bool) { useAVX2 = old }(useAVX2)
	for _, useAVX2 = range []bool{useAVX2, false, useAVX2} { // Each must find what the other has stored.
		encode(t, c, m, numbered(0, 40_000)...)
	}
	require.Less(t, m.calls, 44_000)
}

func TestAFullCacheLearnsNewWords(t *testing.T) {
	c, m := New(300<<10), &spelling{}
	encode(t, c, m, numbered(0, 50_000)...)
	for range 4 {
		m.calls = 0
		encode(t, c, m, numbered(50_000, 50_200)...)
	}
	require.Less(t, m.calls, 5)
}

func TestACacheServesAgainAfterAnError(t *testing.T) {
	c, m := New(BestLimit), &spelling{}
	_, err := c.Append(nil, []byte("one bad two"), []int32{0, 4, 8}, []int32{3, 7, 11}, m)
	require.EqualError(t, err, "a bad word")
	encode(t, c, m, "three", "two", "one")
	_, err = c.Append(nil, []byte("one"), []int32{0}, []int32{4}, m)
	require.EqualError(t, err, "a word lies outside its text")
	encode(t, c, m, "one")
}

func TestIDsThatFitWithTheSlackAreNotMoved(t *testing.T) {
	c, text, room := New(BestLimit), []byte("abcdefgh"), make([]int32, 0, 16+Slack)
	for range 2 {
		ids, err := c.Append(room, text, []int32{0, 0}, []int32{8, 8}, &spelling{})
		require.NoError(t, err)
		require.Len(t, ids, 16)
		require.Same(t, &room[:1][0], &ids[0])
	}
}
