package mem

import "sync"

// SpaceOutCollections is for steps that make small objects quickly. With the columns outside Go's heap,
// little of it is alive, so the collector would run after every 2 MB of them, for about 2 ms each time.
// A ballast counts as alive from then on, and lets that much more garbage gather between runs.
// A higher GOGC would also multiply a large heap.
func SpaceOutCollections() { ballast() }

var ballast = sync.OnceValue(func() []byte { return make([]byte, 6<<20) })
