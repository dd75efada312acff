package core

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
)

func TestACursorKnowsItsPlaceAfterAnyTakesAndSkips(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		s := testScope(1)
		var chunks []*Chunk
		place := rapid.Int64Range(0, 9).Draw(t, "start")
		end := place
		for _, n := range rapid.SliceOf(rapid.IntRange(1, 9)).Draw(t, "chunk sizes") {
			chunks = append(chunks, counted(s.Memory, end, n))
			end += int64(n)
		}
		cursor := NewCursor(StreamOf(chunks...), &Position{Counts: []int64{place}})
		defer finish(t, s, cursor)
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				most := rapid.IntRange(1, 12).Draw(t, "most")
				c, err := cursor.Take(most)
				if place == end {
					require.Equal(t, io.EOF, err)
					return
				}
				require.NoError(t, err)
				require.True(t, 1 <= c.Len() && c.Len() <= most)
				for i, number := range numbersOf(c) {
					require.Equal(t, place, number)
					place++
					require.Equal(t, []int64{place}, c.Mark(i).Counts, "a mark outlives its chunk")
				}
			},
			"skip": func(t *rapid.T) {
				n := rapid.Int64Range(0, 12).Draw(t, "n")
				require.Equal(t, n > end-place, cursor.Skip(n) == io.EOF)
				place = min(place+n, end)
			},
			"peek": func(t *rapid.T) {
				if head, first, err := cursor.Peek(); err == nil {
					require.Equal(t, place, numbersOf(head.Retain())[first])
				}
			},
			"": func(t *rapid.T) { require.Equal(t, []int64{place}, cursor.Point().Position().Counts) },
		})
	})
}

func TestACursorRepeatsAnErrorWithoutAskingAgain(t *testing.T) {
	calls, planted := 0, Errorf(DataError, "planted")
	cursor := NewCursor(Lazy(func() (Stream, error) {
		calls++
		return nil, planted
	}), nil)
	defer cursor.Close()
	_, err := cursor.Take(1)
	assert.Same(t, planted, err)
	assert.Same(t, planted, cursor.Skip(1))
	assert.Equal(t, 1, calls)
	assert.Nil(t, cursor.Point().Position())
}

func TestBatchesAndFailuresAreOneElementEach(t *testing.T) {
	s := testScope(1)
	batch := counted(s.Memory, 0, 5)
	batch.Depth = 1
	failure := &Chunk{Fault: Errorf(DataError, "planted"), Mark: Counting(1)}
	cursor := NewCursor(StreamOf(batch, failure, counted(s.Memory, 2, 2)), nil)
	defer finish(t, s, cursor)

	c, err := cursor.Take(1)
	require.NoError(t, err)
	assert.Equal(t, upTo(5), numbersOf(c))
	require.NoError(t, cursor.Skip(2))
	assert.Equal(t, []int64{3}, cursor.Point().Position().Counts)
}
