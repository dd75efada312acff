package optest

import (
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops/transform"
	"headrace/core/traits"
)

const (
	whole  = math.MaxInt // As a count of elements to read.
	failed = "!"

	mostElements = 1000             // Restoring at each takes quadratic time.
	timeout      = 30 * time.Second // For one element, after which the run is taken to hang.
)

// An output is what one run gave.
type output struct {
	elements []string
	states   []string // One before each element, and one after the last.
	rowTypes []*column.Type
}

// run reads at least so many elements, or all that there are, from a saved state or else from the beginning.
func (c Case) run(t *testing.T, dataset *core.Node, config config, saved string, elements int) output {
	seed := int64(1)
	options := core.Options{Seed: &seed, Threads: &config.threads, Optimize: &config.optimize}
	root, err := core.NewNode("with_options", &transform.WithOptions{Options: options}, dataset)
	require.NoError(t, err)
	defer root.Release()

	start := core.RunOptions{ChunkRows: config.chunkRows}
	if saved != "" {
		start.State, err = core.ParseState([]byte(saved))
		require.NoError(t, err)
	}
	it, err := core.NewIterator(root, start)
	require.NoError(t, err)
	stop := serve(it, c.Functions)
	defer stop()

	out := output{elements: []string{}, states: []string{stateOf(t, it, 0)}}
	for len(out.elements) < elements && out.readNext(t, it) {
		require.Less(t, len(out.elements), mostElements, "the dataset is too long to check")
	}
	stop()
	require.True(t, it.Idle(), "a reservation or a buffer is left after %d elements, under %+v", len(out.elements), config)
	if !keepsElements(dataset) {
		require.Zero(t, it.Memory.Used(), "bytes left in use after %d elements, under %+v", len(out.elements), config)
	}
	return out
}

// keepsElements reports whether a dataset holds on to some of a run's memory, as a cache does.
func keepsElements(dataset *core.Node) bool {
	return slices.ContainsFunc(dataset.Steps(), func(n *core.Node) bool { return n.Traits.Flow == traits.Replay })
}

// readNext adds one delivery, and reports whether there was any.
func (o *output) readNext(t *testing.T, it *core.Iterator) bool {
	delivery, err := it.Next(timeout)
	var elements []string
	switch fault := (*core.Error)(nil); {
	case errors.Is(err, io.EOF):
		return false
	case errors.As(err, &fault) && fault.OfElement():
		elements = []string{failed}
	default:
		require.NoError(t, err)
		defer delivery.Rows.Release()
		elements, o.rowTypes = formatDelivery(delivery), append(o.rowTypes, delivery.Rows.Type)
	}
	for i := range elements {
		o.states = append(o.states, stateOf(t, it, len(elements)-1-i))
	}
	o.elements = append(o.elements, elements...)
	return true
}

// stateOf leaves out the functions' result types, since how soon a run learns them depends on timing.
func stateOf(t *testing.T, it *core.Iterator, unread int) string {
	saved, err := it.State(unread)
	require.NoError(t, err)
	for i := range saved.Steps {
		saved.Steps[i].Returns = column.Declared{}
	}
	text, err := saved.Text()
	require.NoError(t, err)
	return text
}
