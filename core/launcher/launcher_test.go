package launcher

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProcessGroupTellsHowManyRanksShareTheMachine(t *testing.T) {
	for name, c := range map[string]struct {
		variables string
		group     Group
		want      int
	}{
		"Lightning before its group":  {"MASTER_ADDR=127.0.0.1 WORLD_SIZE=8", Group{}, 8},
		"Lightning's ddp_spawn":       {"MASTER_ADDR=localhost", Group{Size: 4, GPUs: 8}, 4},
		"a tcp:// address":            {"", Group{Size: 4, Address: "127.0.0.1"}, 4},
		"two machines of 8 GPUs":      {"MASTER_ADDR=node-0 WORLD_SIZE=16", Group{Size: 16, GPUs: 8}, 8},
		"fewer ranks than GPUs":       {"MASTER_ADDR=node-0", Group{Size: 2, GPUs: 8}, 2},
		"machines without GPUs":       {"MASTER_ADDR=node-0", Group{Size: 16}, 1},
		"a launcher that says":        {"LOCAL_WORLD_SIZE=2", Group{Size: 16, GPUs: 8}, 2},
		"spawned by each srun task":   {"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=1(x2)", Group{Size: 8}, 4},
		"a group for each MPI's rank": {"PMI_RANK=1 PMI_SIZE=4 MPI_LOCALNRANKS=4", Group{Size: 1}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			assert.Equal(t, c.want, FindLocal(c.group).Ranks)
		})
	}
}

// A pinned rank keeps its cores only if it divides the launcher's, and not those of a process that
// is pinned as it is.
func TestTheLauncherIsFoundAboveProcessesThatBelongToARank(t *testing.T) {
	if os.Getenv("HEADRACE_TEST_RANK") != "" {
		fmt.Println("launcher", FindLocal(Group{}).Launcher)
		return
	}
	for name, script := range map[string]string{
		"a script under mpirun": `export PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2; exec sh -c '"$@"; true' - "$@"`,
		"Lightning's rank 0":    `NODE_RANK=0 LOCAL_RANK=1 "$@"; true`,
	} {
		output, err := exec.Command("env", "HEADRACE_TEST_RANK=1", "sh", "-c", script, "-", os.Args[0], "-test.run", t.Name()).Output()
		require.NoError(t, err)
		assert.Contains(t, string(output), fmt.Sprintln("launcher", os.Getpid()), name)
	}
}
