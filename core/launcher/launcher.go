// Package launcher finds what started this process: its rank, the number of ranks, and how many of
// them share its machine.
package launcher

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A job is what srun or mpirun says of the processes that it started.
type job struct {
	rankVariable string
	rank, size   int
	local        int // How many are on this machine, or 0 if it does not say.
}

// jobs returns those that this process is part of, the innermost first: in an allocation, mpirun
// starts its own daemons with srun, and their ranks inherit SLURM's variables.
func jobs() (found []job) {
	add := func(rankVariable, sizeVariable string, local int) {
		if j := (job{rankVariable, number(rankVariable), number(sizeVariable), max(local, 0)}); 0 <= j.rank && j.rank < j.size {
			found = append(found, j)
		}
	}
	add("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", number("OMPI_COMM_WORLD_LOCAL_SIZE"))
	add("PMI_RANK", "PMI_SIZE", number("MPI_LOCALNRANKS"))
	// SLURM_NTASKS is also set for a batch script, which is one process. Only srun's tasks have a
	// step. A program that is typed into srun's terminal runs in one task alone.
	if os.Getenv("SLURM_PTY_PORT") == "" {
		add("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", tasksOnNode(os.Getenv("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID")))
	}
	return found
}

// number returns -1 for a variable that holds none.
func number(variable string) int {
	n, err := strconv.ParseInt(os.Getenv(variable), 10, 32)
	if err != nil {
		return -1
	}
	return int(n)
}

var nodeRun = regexp.MustCompile(`(\d+)(?:\(x(\d+)\))?`)

// tasksOnNode reads SLURM's list of counts, in which "2(x3),1" stands for 2, 2, 2, 1.
func tasksOnNode(counts string, node int) int {
	for _, run := range nodeRun.FindAllStringSubmatch(counts, -1) {
		tasks, _ := strconv.Atoi(run[1])
		nodes, _ := strconv.Atoi(run[2])
		if node -= max(nodes, 1); node < 0 {
			return tasks
		}
	}
	return 0
}

// Place returns this process's rank and the number of ranks, each "" if nothing tells. RANK and
// WORLD_SIZE come first, since torchrun and its like run beneath srun and mpirun. Users set those
// too, so they may not be numbers.
func Place() (rank, size string) {
	rank, size = os.Getenv("RANK"), os.Getenv("WORLD_SIZE")
	// With another WORLD_SIZE, the job's tasks have started ranks of their own.
	if found := jobs(); rank == "" && len(found) > 0 && (size == "" || number("WORLD_SIZE") == found[0].size) {
		return strconv.Itoa(found[0].rank), strconv.Itoa(found[0].size)
	}
	return rank, size
}

// A Group is a framework's process group. The zero value stands for none.
type Group struct {
	Size    int    `json:"world_size"`
	Address string `json:"address"` // Of the machine at which its ranks meet, if that is known.
	GPUs    int    `json:"gpus"`    // That this process can see.
}

// A Local describes the ranks that share this machine.
type Local struct {
	Ranks    int // At least 1.
	Launcher int // The ID of the process whose cores they divide.
}

// FindLocal takes a launcher's word for the number of ranks, and otherwise infers it: Lightning's
// launcher and torch.multiprocessing.spawn do not say.
func FindLocal(group Group) Local {
	if ranks := number("LOCAL_WORLD_SIZE"); ranks > 0 {
		return Local{ranks, ancestorWithout("LOCAL_RANK")}
	}
	_, text := Place()
	size, _ := strconv.Atoi(text)
	if group.Size > 0 {
		size = group.Size
	}
	for _, j := range jobs() {
		switch {
		case j.local > 0 && size <= j.size:
			return Local{j.local, ancestorWithout(j.rankVariable)}
		case j.local > 0 && size%j.size == 0: // Each task has started as many ranks.
			return Local{j.local * (size / j.size), ancestorWithout(j.rankVariable)}
		}
	}
	local := Local{1, ancestorWithout("LOCAL_RANK")}
	if slices.ContainsFunc([]string{group.Address, os.Getenv("MASTER_ADDR")}, isLoopback) {
		local.Ranks = max(size, 1)
	} else {
		local.Ranks = max(min(group.Size, group.GPUs), 1)
	}
	// Lightning's rank 0 starts the others, and may have pinned itself to its own share.
	if number("NODE_RANK") >= 0 && number("LOCAL_RANK") > 0 {
		local.Launcher = parentOf(local.Launcher)
	}
	return local
}

// isLoopback reports whether no other machine can reach an address.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
