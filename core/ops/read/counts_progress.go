package read

import (
	"fmt"
	"sync"
	"time"

	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/tune"
)

// A long scan is first reported after firstReport, and then ever more seldom, down to once in rarestReport.
const firstReport, rarestReport = 3 * time.Second, time.Minute

// A scanProgress logs how far the scans of some files have come. It is safe for concurrent use.
type scanProgress struct {
	scope *core.Scope
	files []storage.File
	began time.Time

	mu          sync.Mutex
	reached     []int64 // In each file.
	done, total int64
	due         time.Duration
}

func newScanProgress(s *core.Scope, files []storage.File, scanned []int) *scanProgress {
	p := &scanProgress{scope: s, files: files, began: time.Now(), reached: make([]int64, len(files)), due: firstReport}
	for _, file := range scanned {
		p.total += files[file].Size
	}
	return p
}

func (p *scanProgress) reach(file int, offset int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset = max(min(offset, p.files[file].Size), p.reached[file]) // A compressed file's offsets run past its size.
	p.done, p.reached[file] = p.done+offset-p.reached[file], offset
	spent := time.Since(p.began)
	if spent < p.due || p.done == 0 || p.done == p.total {
		return
	}
	p.due = spent + min(spent, rarestReport)
	left := time.Duration(float64(spent) * float64(p.total-p.done) / float64(p.done))
	p.scope.Notices.Log(fmt.Sprintf("Finding the records in %s of files: %d%% is done, and about %s is left. The result is kept for next time.",
		tune.FormatBytes(p.total), int(100*float64(p.done)/float64(p.total)), left.Round(time.Second)))
}
