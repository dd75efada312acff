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

func drawPieces(t *rapid.T, a *mem.Account) []Piece {
	pieces := make([]Piece, rapid.IntRange(0, 4).Draw(t, "pieces"))
	types := []*column.Type{columntest.Type(t), columntest.Type(t)}
	for i := range pieces {
		c := &core.Chunk{Lead: core.Tag{Key: rapid.Uint64().Draw(t, "key"), Origin: 7}, Depth: rapid.IntRange(0, 2).Draw(t, "depth")}
		pieces[i] = Piece{c, core.At(nil, rapid.Int64Min(0).Draw(t, "count"))}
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
	return pieces
}

func release(pieces []Piece) {
	for _, piece := range pieces {
		piece.Release()
	}
}

func TestAnyChunksArriveAsTheyLeft(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		sent, news := drawPieces(t, a), News{Places: [][]byte{{0xff, 0}}, Ended: true}
		defer release(sent)
		parcel := Pack(a, sent, news)
		got, heard, err := new(Opener).Unpack(a, &parcel)
		parcel.Release()
		defer release(got)
		require.NoError(t, err)
		require.Equal(t, news, heard)
		require.Len(t, got, len(sent))
		for i, piece := range sent {
			require.Equal(t, []any{piece.After, piece.Lead, piece.Depth, piece.Fault}, []any{got[i].After, got[i].Lead, got[i].Depth, got[i].Fault})
			require.Same(t, piece.Data.Type, got[i].Data.Type)
			require.Equal(t, columntest.Values(&piece.Data), columntest.Values(&got[i].Data))
			require.Equal(t, piece.Examples(), got[i].Examples())
		}
	})
}

func TestTheHostsTokensReplaceTheSenders(t *testing.T) {
	a := &mem.Account{}
	failed := func(token int64) Piece { return Piece{Chunk: &core.Chunk{Fault: &core.Error{Token: token}}} }
	parcel := Pack(a, []Piece{failed(0), failed(5)}, News{Notices: []core.Notice{{Token: 6}}, Failure: &core.Error{Token: 7}})
	defer parcel.Release()
	tokens := mem.View[int64](parcel.Children[0].Children[0].Data)
	require.Equal(t, []int64{5, 6, 7}, tokens)
	copy(tokens, []int64{50, 0, 70})
	got, news, err := new(Opener).Unpack(a, &parcel)
	require.NoError(t, err)
	require.Equal(t, []int64{0, 50, 0, 70}, []int64{got[0].Fault.Token, got[1].Fault.Token, news.Notices[0].Token, news.Failure.Token})
}

func TestAParcelThatIsCutShortIsAnError(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		sent := drawPieces(t, a)
		defer release(sent)
		parcel := Pack(a, sent, News{})
		defer parcel.Release()
		bounds := parcel.Children[1].Bounds()
		bounds[1] = rapid.Int64Range(0, bounds[1]-1).Draw(t, "length")
		_, _, err := new(Opener).Unpack(a, &parcel)
		require.ErrorIs(t, err, errMalformed)
	})
}
