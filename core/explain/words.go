package explain

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"headrace/core/traits"
	"headrace/core/tune"
)

// Explain words a report that has been advised: a table of the stages, the findings, and the cures.
func (r Report) Explain() string {
	lines := append(append(r.table(), ""), r.Findings...)
	for i, cure := range r.Cures {
		if i == 0 {
			lines = append(lines, "")
		}
		// The prediction is what a reader compares, so it gets a line of its own.
		at := strings.LastIndex(cure.Advice, " Predicted")
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, cure.Advice[:at]), "  "+cure.Advice[at:])
	}
	return strings.Join(lines, "\n")
}

func (r *Report) table() []string {
	rows := [][]string{{"stage", "elements", "output", "busy", "CPU", "workers", "load", ""}}
	for i, s := range r.Stages {
		if s.OptionsOnly {
			continue
		}
		activity := ""
		if s.Activity != nil {
			activity = *s.Activity
		}
		rows = append(rows, []string{
			r.label(i), number(s.Elements), tune.FormatBytes(s.Bytes), fmt.Sprintf("%.3f s", s.BusySeconds),
			fmt.Sprintf("%.3f s", s.CPUSeconds), strconv.Itoa(s.Parallelism), percent(s.Load), activity,
		})
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		lines[n] = fmt.Sprintf("%-*s", widths[0], row[0])
		for i := 1; i < len(row)-1; i++ {
			lines[n] += fmt.Sprintf("  %*s", widths[i], row[i])
		}
		lines[n] = strings.TrimRight(lines[n]+"  "+row[len(row)-1], " ")
	}
	return lines
}

func (f forecast) findings(slowest limit) []string {
	memory := fmt.Sprintf("Peak memory was %s, of a limit of %s.", tune.FormatBytes(f.PeakBytes), tune.FormatBytes(f.MemoryLimit))
	if f.Skipped > 0 {
		memory += fmt.Sprintf(" Skipped elements: %s.", number(f.Skipped))
	}
	if f.ElapsedSeconds == 0 {
		return []string{"Nothing has been read yet."}
	}
	waited := fmt.Sprintf("The consumer waited for input %s of %s.", percent(f.InputWaitFraction), duration(f.ElapsedSeconds))
	if f.StartUpSeconds > 0.1*f.ElapsedSeconds {
		waited += fmt.Sprintf(" The first element took %s.", duration(f.StartUpSeconds))
	}
	findings := append([]string{memory, waited}, f.localCopyFindings()...)
	if f.Bottleneck == nil {
		findings = append(findings, "Input is not the bottleneck: on average, it is ready faster than the consumer takes it.")
	} else {
		findings = append(append(findings, f.bottleneck(slowest)), f.circumstances(slowest)...)
	}
	held := 0.0
	for _, c := range f.costs {
		held += c.gil / f.ElapsedSeconds
	}
	// Such waits pass for the consumer's own work, so no prediction counts on ending them.
	if held > 0.25 && f.InputWaitFraction < 0.75 {
		findings = append(findings, fmt.Sprintf(`Your functions hold the GIL %s of the time, which slows the training step's own Python. `+
			`executor="process" would free it.`, percent(min(held, 1))))
	}
	return findings
}

// circumstances returns what else a reader should know of a bottleneck.
func (r *Report) circumstances(slowest limit) (findings []string) {
	cpu, queued := r.coreTimes()
	switch used := cpu / r.ElapsedSeconds; {
	case r.Stages[slowest.stage].inActors:
		findings = append(findings, "It runs in on_ray's actors: raise workers if the cluster has room, which changes the order.")
	case r.Stages[slowest.stage].Flow == traits.Remote:
		findings = append(findings, "That time went on starting actors and carrying data: pass keep_actors=True, or send less.")
	case r.contended():
		findings = append(findings, fmt.Sprintf("Other threads or programs are using the cores: the stages got one only %s of the time "+
			"that they were ready to run.", percent(cpu/(cpu+queued))))
	case slowest.of == cores && used > 0.7*float64(r.Cores):
		findings = append(findings, fmt.Sprintf("The pipeline keeps %s busy, so it needs less work or more cores, as on_ray() can lend.", all(r.Cores, "core")))
	case slowest.of == threads && used > 0.7*float64(r.Threads):
		findings = append(findings, fmt.Sprintf("The pipeline keeps %s busy.", all(r.Threads, "thread")))
	}
	if r.has(r.after(slowest.stage), traits.Replay) {
		findings = append(findings, "It fills a cache, so the epochs after a whole pass will skip it.")
	}
	return findings
}

func (r *Report) bottleneck(l limit) string {
	s := &r.Stages[l.stage]
	text := fmt.Sprintf("The bottleneck is %s", r.label(l.stage))
	if elements := max(s.Elements, r.taken(l.stage)); elements > 0 {
		text += fmt.Sprintf(", which takes %s an element", duration(s.BusySeconds/float64(elements)))
		if s.Parallelism > 1 {
			text += fmt.Sprintf(" on each of %d workers", s.Parallelism)
		}
	}
	switch slow := s.Stragglers; {
	case l.of == gil:
		return text + " and holds the GIL."
	case l.of != workers:
	case slow.Count >= 2 && slow.Count < 0.2*float64(slow.Among):
		return text + fmt.Sprintf(". About 1 call in %.0f takes %s, and holds up those behind it.", float64(slow.Among)/slow.Count, duration(slow.Seconds))
	case s.Kind == tune.Waiting:
		return text + ", mostly in waiting."
	}
	return text + "."
}

// gain words what a cure is predicted to give, where f is the forecast with it.
func (f forecast) gain(c Cure) string {
	text := "Predicted: "
	if c.WithPrevious {
		text = "Predicted, with the cure above: "
	}
	if c.Kind == CacheInMemory || c.Kind == CacheOnDisk {
		text += "later epochs "
	}
	switch {
	case c.Speedup >= 100:
		text += "over 100 times as fast" // What is left is too small to foresee.
	case c.Speedup >= 9.95:
		text += fmt.Sprintf("%.0f times as fast", c.Speedup)
	default:
		text += fmt.Sprintf("%.1f times as fast", c.Speedup)
	}
	switch next := f.limit(); {
	case !f.serial && next.seconds*f.scale <= f.stepSeconds():
		return text + ", and input is then not the bottleneck."
	case next.stage != c.Stage && f.Stages[next.stage].Load >= negligible && !f.serial:
		return text + ", and the bottleneck is then " + f.label(next.stage) + "."
	}
	return text + "."
}

func all(n int, noun string) string {
	switch n {
	case 1:
		return "its one " + noun
	case 2:
		return "both of its " + noun + "s"
	}
	return fmt.Sprintf("all %d of its %ss", n, noun)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func duration(seconds float64) string {
	switch {
	case seconds >= 100:
		return number(int64(seconds)) + " s"
	case seconds >= 0.9995:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds >= 0.9995e-3:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case seconds >= 0.9995e-6:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	}
	return fmt.Sprintf("%.0f ns", seconds*1e9)
}

// number writes a count with commas.
func number(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}
