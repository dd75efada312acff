package tune

import (
	"fmt"
	"time"
)

// Times returns how long the consumer has been reading, and how much of that it has waited.
func (c *Clock) Times() (elapsed, waited time.Duration) { return c.last.Sub(c.first), c.waited }

// FormatBytes writes a size for a message.
func FormatBytes(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}
