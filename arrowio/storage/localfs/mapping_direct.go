package localfs

/*
#cgo LDFLAGS: -ldl
#cgo nocallback handles_bus_errors
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

static bool is_in_this_library(void *function) {
	Dl_info other, own;
	return dladdr(function, &other) && dladdr(is_in_this_library, &own) && other.dli_fbase == own.dli_fbase;
}

// Reports whether SIGBUS goes to the Go runtime of this library, in the way that it asked for.
static bool handles_bus_errors(void) {
	static _Atomic(void *) ours, others;
	const int needed = SA_SIGINFO | SA_ONSTACK;
	struct sigaction now;
	if (sigaction(SIGBUS, NULL, &now) != 0 || (now.sa_flags & needed) != needed) return false;
	void *handler = now.sa_sigaction;
	if (handler != ours && handler != others) *(is_in_this_library(handler) ? &ours : &others) = handler;
	return handler && handler == ours;
}
*/
import "C"

import (
	"runtime/debug"
	"slices"

	"headrace/arrowio/streamcopy"
)

// A fast path that copies from a mapping without the kernel. Go turns the SIGBUS of a page that has been cut off into a
// panic, but hosts may replace its handler, as Python's faulthandler does. So the handler is looked at before each group.

// canCopyDirectly is false for a network's file system. Go cannot stop a goroutine during a page fault, so a server
// that stalled would freeze all the others at the next collection.
func canCopyDirectly(reads []MappedRead) bool {
	return !slices.ContainsFunc(reads, func(r MappedRead) bool { return !r.From.onLocalDisk() }) && bool(C.handles_bus_errors())
}

// copyDirectly reports whether no page was missing.
func copyDirectly(reads []MappedRead, streams bool) (whole bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { whole = recover() == nil }()
	rest := reads
	for ; streams && len(rest) >= streamcopy.Ways; rest = rest[streamcopy.Ways:] {
		var dst, src [streamcopy.Ways][]byte
		for i := range dst {
			dst[i], src[i] = rest[i].Into, rest[i].From.data[rest[i].Offset:]
		}
		streamcopy.Copy(&dst, &src)
	}
	for _, read := range rest {
		copy(read.Into, read.From.data[read.Offset:])
	}
	// cutShort needs each last byte to have been read last.
	for _, read := range reads {
		if last := len(read.Into) - 1; last >= 0 {
			read.Into[last] = read.From.data[read.Offset+int64(last)]
		}
	}
	return true
}
