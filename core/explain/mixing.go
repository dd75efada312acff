package explain

import (
	"fmt"
	"math"
	"slices"

	"headrace/core/traits"
)

// A window that draws on so many files has most of the classes that a batch has room for.
const enoughFiles = 32

// mixingFindings names each shuffle whose windows draw on few of its source's files.
func (r *Report) mixingFindings() (findings []string) {
	for i, s := range r.Stages {
		if s.Flow != traits.Reorder || s.Size < 1 || s.ReadsRuns {
			continue
		}
		source := r.sourceInOrder(s.Inputs[0])
		if source == nil || source.Elements == 0 || source.Files == 0 || source.Length == int64(source.Files) {
			continue
		}
		records := float64(source.Length)
		if records < 0 {
			records = ratio(float64(source.FileBytes), source.bytesEach())
		}
		drawn := max(math.Ceil(ratio(float64(s.Size), records)*float64(source.Files)), float64(source.FilesAtOnce), 1)
		if records > float64(s.Size) && drawn < enoughFiles && 2*drawn <= float64(source.Files) {
			findings = append(findings, fmt.Sprintf("Each window of %s draws on about %.0f of the %s files. If they were written in order, such as "+
				"class by class, batches are poorly mixed: use shuffle() or shuffle(%d, blocks=%d) straight after the reader.",
				r.label(i), drawn, number(int64(source.Files)), s.Size, min(s.Size, 256)))
		}
	}
	return findings
}

// sourceInOrder returns the source whose records reach the end of a stage in their own order, or nil.
func (r *Report) sourceInOrder(stage int) *Stage {
	inOrder := []traits.Flow{traits.PassThrough, traits.OneToOne, traits.Subset, traits.Prefix, traits.Repeat, traits.Replay}
	s := &r.Stages[stage]
	for len(s.Inputs) == 1 && slices.Contains(inOrder, s.Flow) {
		s = &r.Stages[s.Inputs[0]]
	}
	if s.Flow != traits.Source {
		return nil
	}
	return s
}
