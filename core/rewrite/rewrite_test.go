package rewrite_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// A stranger is an operator that no pass has heard of. It is never opened.
type stranger struct {
	core.Op
	declared traits.Set
	describe func(*core.Node)
}

func (s *stranger) Traits() traits.Set { return s.declared }

func (s *stranger) Describe(n *core.Node) error {
	if s.describe != nil {
		s.describe(n)
	}
	return nil
}

func declaring(declared traits.Set) *stranger { return &stranger{declared: declared} }

// A table is a reader of int64 columns.
type table struct {
	stranger
	columns []string
}

func newTable(columns ...string) *table {
	return &table{stranger{declared: traits.Set{Flow: traits.Source}}, columns}
}

func (r *table) Describe(n *core.Node) error {
	var fields []column.Field
	for _, name := range r.columns {
		fields = append(fields, column.Field{Name: name, Type: column.Scalar(column.Int64)})
	}
	n.Element, n.Length = column.StructOf(fields, false), 100
	return nil
}

func (*table) Project(names []string) core.Op { return newTable(names...) }
func (*table) Records() int64                 { return 100 }

type splitter struct {
	stranger
	even bool
}

func (s *splitter) RankShare() core.RankShare { return core.RankShare{World: 2, Even: s.even} }

func add(t *testing.T, name string, op core.Op, inputs ...*core.Node) *core.Node {
	t.Helper()
	n, err := core.NewNode(name, op, inputs...)
	require.NoError(t, err)
	n.Spec = core.StepSpec{Op: name, Arguments: map[string]json.RawMessage{}}
	rewrite.FollowRanks(n)
	t.Cleanup(n.Release)
	return n
}

func buildStranger(step core.StepSpec, inputs ...*core.Node) (*core.Node, error) {
	return core.NewNode(step.Op, &stranger{}, inputs...)
}

// splitSource returns one of two ranks' share of a source that is read by index.
func splitSource(t *testing.T, even bool) *core.Node {
	source := &stranger{declared: traits.Set{Flow: traits.Source}, describe: func(n *core.Node) { n.Length, n.Indexed = 100, true }}
	return add(t, "split", &splitter{even: even}, add(t, "source", source))
}

func TestASelectMovesOnlyPastAStepThatIgnoresValues(t *testing.T) {
	reader := add(t, "reader", newTable("a", "b"))
	assert.Nil(t, rewrite.Narrow(add(t, "step", declaring(traits.Set{}), reader), []string{"a"}))

	blind := add(t, "step", declaring(traits.Set{IgnoresValues: true}), reader)
	narrowed := rewrite.Narrow(blind, []string{"a"})
	require.NotNil(t, narrowed)
	defer narrowed.Release()
	assert.Equal(t, []string{"a"}, narrowed.Inputs[0].Op.(*table).columns)
	assert.Len(t, narrowed.Element.Fields, 1)
	assert.Equal(t, blind.Identity, narrowed.Identity)
	assert.Len(t, blind.Inputs[0].Element.Fields, 2, "the first dataset stays as it was")
}

func TestASplitReachesAReaderOnlyThroughStepsThatPassEverythingOn(t *testing.T) {
	for flow, reaches := range map[traits.Flow]bool{traits.PassThrough: true, traits.OneToOne: false, traits.Unknown: false} {
		step := add(t, "step", declaring(traits.Set{Flow: flow}), add(t, "reader", newTable("a")))
		assert.Equal(t, reaches, rewrite.ReaderBefore(add(t, "split", &splitter{}, step)) != nil, flow)
	}
}

func TestRanksStayAsAlikeAsAStepDeclares(t *testing.T) {
	for _, want := range []struct {
		alike                       traits.Ranks
		even                        bool
		mustAgree, perRank, elastic bool
	}{
		{alike: traits.NothingAlike, even: true, mustAgree: true, perRank: true},
		{alike: traits.CountsAlike, even: true},
		{alike: traits.PositionsAlike, even: true, elastic: true},
		{alike: traits.PositionsAlike, perRank: true},
		{alike: traits.InLockstep, elastic: true},
	} {
		ranks := add(t, "step", declaring(traits.Set{Ranks: want.alike}), splitSource(t, want.even)).Ranks
		assert.Equal(t, []bool{want.mustAgree, want.perRank, want.elastic}, []bool{ranks.MustAgree(), ranks.PerRank != "", ranks.Elastic()}, "%+v", want)
	}
}

func TestRanksMustAgreeWhereAStepMayEndAnEndlessInput(t *testing.T) {
	endless := add(t, "endless", &stranger{
		declared: traits.Set{Flow: traits.Repeat, Ranks: traits.PositionsAlike},
		describe: func(n *core.Node) { n.Length = core.Infinite },
	}, splitSource(t, true))
	for flow, mayEnd := range map[traits.Flow]bool{traits.Subset: false, traits.Prefix: true, traits.Unknown: true} {
		step := &stranger{declared: traits.Set{Flow: flow}, describe: func(n *core.Node) { n.Length = core.UnknownLength }}
		assert.Equal(t, mayEnd, add(t, "step", step, endless).Ranks.MustAgree(), flow)
	}
}

func TestAChoiceByValueAfterADrawMayChangePlaces(t *testing.T) {
	random := add(t, "draw", &stranger{declared: traits.Set{Flow: traits.OneToOne}, describe: func(n *core.Node) { n.AddDraw(nil) }},
		add(t, "reader", newTable("a")))
	assert.False(t, rewrite.MayReorder(random))
	assert.False(t, rewrite.MayReorder(add(t, "step", declaring(traits.Set{Flow: traits.Subset, IgnoresValues: true}), random)))
	assert.True(t, rewrite.MayReorder(add(t, "step", declaring(traits.Set{}), random)))
}

func TestAnActorsSplitGoesAsEarlyAsTraitsAllow(t *testing.T) {
	for split, want := range map[traits.Split][]string{
		traits.SplitAfter:    {"reader", "work", "step", "split_by_rank"},
		traits.SplitAnywhere: {"reader", "split_by_rank", "work", "step"},
		traits.SplitBefore:   {"reader", "split_by_rank", "work", "step"},
		traits.SplitAlong:    {"reader", "step", "split_by_rank", "work"},
		traits.SplitAligned:  {"reader", "shard", "work", "step"},
	} {
		work := add(t, "work", declaring(traits.Set{Split: traits.SplitAnywhere, Code: traits.Code{Costly: true}}), add(t, "reader", newTable("a")))
		share, warning, err := rewrite.ShareOf(add(t, "step", declaring(traits.Set{Split: split}), work), 0, 2, buildStranger)
		require.NoError(t, err)
		var names []string
		for _, step := range share.Steps() {
			names = append(names, step.Name)
		}
		share.Release()
		assert.Equal(t, want, names, split)
		assert.Equal(t, split == traits.SplitAfter, warning != "", "%s: %s", split, warning)
	}
}

func TestACostlyStepThatNeedsItsWholeInputIsOnlyToldToMoveLater(t *testing.T) {
	step := add(t, "step", declaring(traits.Set{Code: traits.Code{Costly: true}}), add(t, "reader", newTable("a")))
	share, warning, err := rewrite.ShareOf(step, 0, 2, buildStranger)
	require.NoError(t, err)
	share.Release()
	assert.True(t, strings.HasSuffix(warning, "Move step() after on_ray()."), warning)
}

func TestUnbatchKeepsRanksAlikeOnlyIfTheColumnsThatRemainHaveAFixedSize(t *testing.T) {
	number := column.Scalar(column.Int64)
	fixed, ragged := column.Field{Name: "fixed", Type: column.TensorOf(number, 3)}, column.Field{Name: "ragged", Type: column.ListOf(number)}
	giving := func(input *core.Node, keepsBatches bool, fields ...column.Field) *core.Node {
		return add(t, "step", &stranger{
			declared: traits.Set{Flow: traits.OneToOne, Ranks: traits.InLockstep, KeepsBatches: keepsBatches},
			describe: func(n *core.Node) { n.Element = column.StructOf(fields, false) },
		}, input)
	}
	both := giving(splitSource(t, true), false, fixed, ragged)
	for kept, mustAgree := range map[column.Field]bool{fixed: false, ragged: true} {
		members := add(t, "members", declaring(traits.Set{Flow: traits.Unbatch}), giving(both, true, kept))
		assert.Equal(t, mustAgree, members.Ranks.MustAgree(), kept.Name)
	}
}
