package remote

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/mem"
	"headrace/core"
)

func drawPieces(t *rapid.T, a *mem.Account) []PositionedChunk {
	chunks := make([]PositionedChunk, rapid.IntRange(0, 4).Draw(t, "pieces"))
	types := []*column.Type{columntest.Type(t), columntest.Type(t)}
	for i := range chunks {
		c := &core.Chunk{Lead: core.Tag{Key: rapid.Uint64().Draw(t, "key"), Origin: 7}, Depth: rapid.IntRange(0, 2).Draw(t, "depth")}
		chunks[i] = PositionedChunk{c, core.At(nil, rapid.Int64Min(0).Draw(t, "count"))}
		if rapid.IntRange(0, 3).Draw(t, "failed") == 0 {
			c.Fault = &core.Error{Kind: core.FunctionError, Message: "no", Token: int64(i)}
			continue
		}
		rows := columntest.Column(t, a, rapid.SampledFrom(types).Draw(t, "type"), 6)
		c.Data = rows.Slice(rapid.IntRange(0, 2).Draw(t, "first"), 5)
		rows.Release()
		var tags []core.Tag
		c.Tags, tags = core.MakeTags(a, c.Data.Len*(c.Depth+1))
		for k := range tags {
			tags[k] = c.Lead.Derived(uint64(k))
		}
	}
	return chunks
}

func release(chunks []PositionedChunk) {
	for _, chunk := range chunks {
		chunk.Release()
	}
}

func TestAnyChunksArriveAsTheyLeft(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		sent, status := drawPieces(t, a), Status{Locations: [][]byte{{0xff, 0}}, Ended: true}
		defer release(sent)
		message := Encode(a, sent, status)
		got, heard, err := new(Decoder).Decode(a, &message)
		message.Release()
		defer release(got)
		require.NoError(t, err)
		require.Equal(t, status, heard)
		require.Len(t, got, len(sent))
		for i, chunk := range sent {
			require.Equal(t, []any{chunk.After, chunk.Lead, chunk.Depth, chunk.Fault}, []any{got[i].After, got[i].Lead, got[i].Depth, got[i].Fault})
			require.Same(t, chunk.Data.Type, got[i].Data.Type)
			require.Equal(t, columntest.Values(&chunk.Data), columntest.Values(&got[i].Data))
			require.Equal(t, chunk.Examples(), got[i].Examples())
		}
	})
}

func TestTheHostsTokensReplaceTheSenders(t *testing.T) {
	a := &mem.Account{}
	failed := func(token int64) PositionedChunk {
		return PositionedChunk{Chunk: &core.Chunk{Fault: &core.Error{Token: token}}}
	}
	message := Encode(a, []PositionedChunk{failed(0), failed(5)}, Status{Notices: []core.Notice{{Token: 6}}, Failure: &core.Error{Token: 7}})
	defer message.Release()
	tokens := mem.View[int64](message.Children[0].Children[0].Data)
	require.Equal(t, []int64{5, 6, 7}, tokens)
	copy(tokens, []int64{50, 0, 70})
	got, status, err := new(Decoder).Decode(a, &message)
	require.NoError(t, err)
	require.Equal(t, []int64{0, 50, 0, 70}, []int64{got[0].Fault.Token, got[1].Fault.Token, status.Notices[0].Token, status.Failure.Token})
}

func TestAMessageThatIsCutShortIsAnError(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		sent := drawPieces(t, a)
		defer release(sent)
		message := Encode(a, sent, Status{})
		defer message.Release()
		bounds := message.Children[1].Bounds()
		bounds[1] = rapid.Int64Range(0, bounds[1]-1).Draw(t, "length")
		_, _, err := new(Decoder).Decode(a, &message)
		require.ErrorIs(t, err, errMalformed)
	})
}
