package tune

import (
	"bytes"
	"math/bits"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

const measuresThreads = true

func threadID() int { return syscall.Gettid() }

func threadCPU() time.Duration {
	const threadClock = 3 // CLOCK_THREAD_CPUTIME_ID
	var cpu syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&cpu)), 0)
	return time.Duration(cpu.Nano())
}

// threadQueued returns 0 where the kernel does not tell.
func threadQueued() time.Duration {
	file, err := syscall.Open("/proc/thread-self/schedstat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	var text [96]byte
	n, _ := syscall.Read(file, text[:])
	_ = syscall.Close(file)
	_, rest, _ := bytes.Cut(text[:max(n, 0)], []byte(" "))
	second, _, _ := bytes.Cut(rest, []byte(" "))
	queued, _ := strconv.ParseInt(string(second), 10, 64)
	return time.Duration(queued)
}

// threadSleeps returns how often the thread has given up its core of its own accord.
func threadSleeps() int64 {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_THREAD, &used)
	return used.Nvcsw
}

// allowedCores returns how many cores a process's affinity mask allows, as it is now.
func allowedCores(process int) (n int) {
	var mask [128]uint64
	_, _, failure := syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, uintptr(process), unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if failure != 0 {
		return runtime.NumCPU()
	}
	for _, word := range mask {
		n += bits.OnesCount64(word)
	}
	return n
}
