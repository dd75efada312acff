package state

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/storage"
)

func filesOf(names ...string) (files []storage.File) {
	for _, name := range names {
		files = append(files, storage.File{Name: name, Size: int64(len(name))})
	}
	return files
}

func numbered(first, end int) (files []storage.File) {
	for i := first; i < end; i++ {
		files = append(files, filesOf(fmt.Sprintf("%04d", i))...)
	}
	return files
}

func reading(listings ...[]storage.File) (p Pipeline) {
	for _, files := range listings {
		p = append(p, PipelineStep{Name: "read", Identity: "read", Listing: NewListing(files)})
	}
	return p
}

// saved returns a pipeline's steps after their way through a state's text.
func saved(t *testing.T, p Pipeline) []Step {
	text, err := (&State[int]{Version: Version, Steps: p.Describe()}).Text()
	require.NoError(t, err)
	parsed, err := Parse[int]([]byte(text))
	require.NoError(t, err)
	return parsed.Steps
}

func TestAnyChangeToTheFilesIsRefusedAndWorded(t *testing.T) {
	for want, c := range map[string]struct{ was, is []storage.File }{
		`: "b" was removed; "c" was added.`:                                              {filesOf("a", "b"), filesOf("a", "c")},
		`: "<a>" had 3 bytes and now has 9.`:                                             {filesOf("<a>"), []storage.File{{Name: "<a>", Size: 9}}},
		"the same files are listed in another order":                                     {filesOf("a", "b"), filesOf("b", "a")},
		`2 files were added, from "0500" to "0501"`:                                      {numbered(0, 500), numbered(0, 502)},
		"there were 500 files of 2000 bytes in all, and there are now 499 of 1996 bytes": {numbered(0, 500), numbered(1, 500)},
		"there are still 500 files of 2000 bytes in all, but":                            {numbered(0, 500), numbered(1, 501)},
		"there were 20 files of 80 bytes in all, and there are now 1 of":                 {numbered(0, 20), numbered(0, 1)},
		"there were 1 files of 1 bytes in all, and there are now 2 of":                   {filesOf("a"), filesOf("a", "a")},
		"there were 2 files of 2 bytes in all, and there are now 1 of":                   {filesOf("a", "\xff"), filesOf("a")},
	} {
		was, is := reading(c.was), reading(c.is)
		assert.NoError(t, was.CheckSteps(saved(t, was), was.Describe()), want)
		assert.ErrorContains(t, is.CheckSteps(saved(t, was), is.Describe()), want)
	}
}

func TestTheNamesOfAllSourcesShareOneBound(t *testing.T) {
	steps := reading(numbered(0, 100), numbered(0, 100), numbered(0, 5)).Describe()
	assert.Equal(t, []int{100, 0, 5}, []int{len(steps[0].Sizes), len(steps[1].Sizes), len(steps[2].Sizes)})
}
