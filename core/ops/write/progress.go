package write

import (
	"fmt"
	"time"

	"headrace/core"
)

// A long write is first reported after firstReport, and then ever more seldom, down to once in rarestReport.
const firstReport, rarestReport = 3 * time.Second, 30 * time.Second

// A progress logs how far a write has come.
type progress struct {
	log         func(string) // nil if nothing is to be said.
	name        string
	began       time.Time
	due         time.Duration
	done, total int64 // Elements. The total may be core.UnknownLength.
}

func newProgress(s *core.Scope, wanted bool) progress {
	p := progress{name: s.Node.Name, began: time.Now(), due: firstReport, total: s.Node.Inputs[0].Length}
	if wanted {
		p.log = s.Notices.Log
	}
	return p
}

func (p *progress) advance(elements int, rows int64, files int) {
	p.done += int64(elements)
	spent := time.Since(p.began)
	if p.log == nil || spent < p.due {
		return
	}
	p.due = spent + min(spent, rarestReport)
	text := fmt.Sprintf("%s: %d rows so far, at %.0f a second, and %d finished files", p.name, rows, float64(rows)/spent.Seconds(), files)
	if p.done <= p.total {
		left := time.Duration(float64(spent) * float64(p.total-p.done) / float64(p.done))
		text += fmt.Sprintf(". %d%% is done, and about %s is left", int(100*float64(p.done)/float64(p.total)), left.Round(time.Second))
	}
	p.log(text + ".")
}

// finish ends the reports, if there have been any.
func (p *progress) finish(rows int64, files int) {
	if p.due > firstReport {
		p.log(fmt.Sprintf("%s: wrote %d rows to %d files in %s.", p.name, rows, files, time.Since(p.began).Round(time.Second)))
	}
}
