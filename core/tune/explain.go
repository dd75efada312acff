package tune

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Explain words a report: a table of the stages, then where the time goes.
func (r Report) Explain() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "stage\telements\tbusy\tparallelism")
	for _, s := range r.Stages {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%.3f s\t%d\n", s.Name, s.Elements, s.BusySeconds, s.Parallelism)
	}
	_ = table.Flush()
	fmt.Fprintf(&text, "\nThe consumer waited for input %.0f%% of %.3f s. Peak memory: %s. Skipped elements: %d.\n",
		100*r.InputWaitFraction, r.ElapsedSeconds, FormatBytes(r.PeakBytes), r.Skipped)
	if r.Bottleneck == nil {
		return text.String() + "Input is not the bottleneck."
	}
	return text.String() + "The bottleneck is " + *r.Bottleneck + "."
}

// FormatBytes writes a size for a message.
func FormatBytes(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.4g %s", size, units[0])
}
