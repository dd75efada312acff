package mem

// With the columns outside Go's heap, little of it is alive, so the collector would run after every
// 2 MB of small objects, for about 2 ms each time. The ballast counts as alive and spaces the runs out.
// It is never touched, so it takes no memory itself. A higher GOGC would also multiply a large heap.
var ballast []byte //nolint:unused // Only the collector looks at it.

func init() { ballast = make([]byte, 6<<20) }
