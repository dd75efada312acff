package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

func is[T any](op core.Op) bool {
	_, ok := op.(T)
	return ok
}

func TestTraitsAgreeWithInterfaces(t *testing.T) {
	for name, op := range allOps() {
		declared := op.Traits()
		assert.Equal(t, operators[name] == nil, declared.Flow == traits.Source, "%s: only a source has the flow Source", name)
		assert.Equal(t, is[core.RankSplitter](op), declared.ByRank, "%s: ByRank goes with core.RankSplitter", name)
		if declared.Flow != traits.Source {
			assert.Equal(t, is[core.Indexer](op), declared.Index != traits.NoIndex, "%s: Index goes with core.Indexer", name)
		}
		for _, argument := range declared.Neutral {
			assert.Contains(t, fieldsOf(op), argument, "%s: Neutral lists arguments", name)
		}
		if declared.Paths != "" {
			assert.Contains(t, fieldsOf(op), declared.Paths, "%s: Paths names an argument", name)
		}
	}
}

// Stored states and caches depend on these. A method whose signature drifts would leave its interface
// without any error from the compiler. A new operator needs no entry.
func TestReleasedOperatorsKeepTheirTraits(t *testing.T) {
	split := func(want traits.Split) func(core.Op) bool {
		return func(op core.Op) bool { return op.Traits().Split == want }
	}
	ranks := func(want traits.Ranks) func(core.Op) bool {
		return func(op core.Op) bool { return op.Traits().Ranks == want }
	}
	const readers = "read_arrow read_csv read_jsonl read_npy read_parquet read_tfrecord read_webdataset"
	for _, pinned := range []struct {
		holds func(core.Op) bool
		names string
	}{
		{split(traits.SplitAnywhere), "map random_map select prefetch with_options"},
		{split(traits.SplitAlong), "take skip shard split_by_rank"},
		{split(traits.SplitBefore), "batch bucket_by_sequence_length cache concatenate filter flat_map ignore_errors " +
			"interleave pack padded_batch repeat sample_from_datasets shuffle unbatch"},
		{split(traits.SplitAligned), "zip"},
		{split(traits.SplitAfter), "enumerate random_split collate count_records on_ray"},
		{ranks(traits.InLockstep), "map random_map select enumerate take prefetch with_options collate"},
		{ranks(traits.PositionsAlike), "batch padded_batch sample_from_datasets repeat concatenate zip"},
		{ranks(traits.CountsAlike), "shuffle skip shard random_split cache on_ray"},
		{ranks(traits.NothingAlike), "bucket_by_sequence_length filter flat_map ignore_errors interleave pack unbatch"},
		{func(op core.Op) bool { return op.Traits().Flow == traits.PassThrough }, "prefetch with_options"},
		{is[rewrite.Arranger], "shuffle take skip shard split_by_rank"},
		{is[rewrite.Store], "cache"},
		{is[rewrite.Stacker], "batch"},
		{is[rewrite.Mapper], "map"},
		{is[rewrite.Restater], "select"},
		{is[rewrite.Projector], readers + " select"},
		{is[rewrite.ShareReader], readers + " read_text read_tokens"},
		{is[ops.Locator], readers + " read_text read_tokens"},
		{is[Completer], "split_by_rank"},
	} {
		for name := range strings.FieldsSeq(pinned.names) {
			assert.True(t, pinned.holds(allOps()[name]), "%s, among %s", name, pinned.names)
		}
	}
}
