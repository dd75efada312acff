package mem

import "sync"

// With the columns outside Go's heap, little of it is alive, so the collector would run after every 2 MB of
// small objects, for about 2 ms each time. A ballast counts as alive, and lets that much more garbage gather
// between runs. A higher GOGC would also multiply a large heap.
var ballast struct {
	sync.Mutex
	parts [][]byte
	bytes int64
}

// ballastForThread is about what one busy thread leaves as garbage in half a second.
const ballastForThread = 3 << 20

// SpaceOutCollections is for steps that make small objects quickly.
func SpaceOutCollections() { growBallast(2 * ballastForThread) }

// SpaceOutCollectionsFor keeps collections as rare on many threads as they are on two. Each collection stops
// all the threads, and each thread adds garbage, so their cost would otherwise grow with the square.
func SpaceOutCollectionsFor(threads int, memoryLimit int64) {
	if threads > 2 {
		growBallast(min(int64(threads)*ballastForThread, memoryLimit/64))
	}
}

func growBallast(bytes int64) {
	ballast.Lock()
	defer ballast.Unlock()
	if more := bytes - ballast.bytes; more > 0 {
		ballast.parts, ballast.bytes = append(ballast.parts, make([]byte, more)), bytes
	}
}
