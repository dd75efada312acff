package explain

import (
	"fmt"

	"headrace/core/tune"
)

// localCopyFindings say how much the local copy has served, and why it has not kept the rest.
func (r *Report) localCopyFindings() []string {
	c := r.LocalCopy
	if c == nil || c.ReadBytes+c.DownloadedBytes == 0 {
		return nil
	}
	findings := []string{fmt.Sprintf("Of the remote files, %s came from the local copy, and %s was downloaded.",
		tune.FormatBytes(c.ReadBytes), tune.FormatBytes(c.DownloadedBytes))}
	if c.Full {
		findings = append(findings, "The local copy is full, and keeps what it has. Raise local_copy_limit, or empty its folder of data that you no longer read.")
	}
	if c.UnversionedBytes > 0 {
		findings = append(findings, fmt.Sprintf("The store gives no version for %s of that, so it cannot be kept.", tune.FormatBytes(c.UnversionedBytes)))
	}
	if c.Problem != "" {
		findings = append(findings, c.Problem)
	}
	return findings
}
