package read_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/optest"
)

func TestReadText(t *testing.T) {
	t.Setenv("HEADRACE_CACHE_DIR", t.TempDir())
	folder := t.TempDir()
	for name, text := range map[string]string{"a.txt": "a1\na2\na3\n", "b.txt": "", "c.txt": "c1\nc2"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	optest.Run(t, []optest.Case{
		{
			Name:  "reads one file after another",
			Steps: fmt.Sprintf(`{"op": "read_text", "paths": [%q], "cycle_length": 1}`, folder),
			Want:  `{text:"a1"} {text:"a2"} {text:"a3"} {text:"c1"} {text:"c2"}`,
		},
		{
			Name:  "takes a line from each open file in turn",
			Steps: fmt.Sprintf(`{"op": "read_text", "paths": [%q], "cycle_length": 3}`, folder),
			Want:  `{text:"a1"} {text:"c1"} {text:"a2"} {text:"c2"} {text:"a3"}`,
		},
		{
			Name: "gives a rank one run of the lines",
			Steps: fmt.Sprintf(`{"op": "read_text", "paths": [%q], "cycle_length": 1},
				{"op": "split_by_rank", "rank": 1, "world_size": 2}`, folder),
			Want: `{text:"a3"} {text:"c1"}`,
		},
	})
}
