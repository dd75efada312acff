package launcher

import (
	"bytes"
	"fmt"
	"os"
)

// ancestorWithout returns the nearest process above this one that was not started with the variable
// that gives its rank. Those between, such as a shell script, are part of the rank and have only its cores.
func ancestorWithout(rankVariable string) int {
	process, rank := os.Getppid(), os.Getenv(rankVariable)
	for rank != "" && startedWith(process, rankVariable+"="+rank) {
		parent := parentOf(process)
		if parent == process {
			break
		}
		process = parent
	}
	return process
}

func startedWith(process int, variable string) bool {
	variables, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", process))
	return bytes.Contains(append([]byte{0}, variables...), []byte("\x00"+variable+"\x00"))
}

// parentOf returns the process itself if it has no parent that can be seen.
func parentOf(process int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	_, rest, _ := bytes.Cut(status, []byte("\nPPid:"))
	if _, err := fmt.Sscan(string(rest), &parent); err != nil || parent < 1 {
		return process
	}
	return parent
}
