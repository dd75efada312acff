package combine

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"

	"headrace/core"
)

// handOver returns the schedule of a mixture that was resumed with new weights: those of before each
// handover hold up to an element, which ends has.
func (s Schedule) handOver(handovers []core.Handover, ends []int64) (joined Schedule, _ error) {
	if len(handovers) == 0 {
		return s, nil
	}
	first := int64(0)
	for i, h := range handovers {
		earlier, err := parseSchedule(h.Was, len(s[0].weights))
		if err != nil {
			return nil, core.ErrPosition
		}
		joined, first = append(joined, earlier.between(first, ends[i])...), max(first, ends[i])
	}
	return append(joined, s.between(first, math.MaxInt64)...), nil
}

// between returns the phases of the elements from first up to end.
func (s Schedule) between(first, end int64) Schedule {
	part := slices.Clone(s.from(first))
	part[0].first = first
	return slices.DeleteFunc(part, func(p phase) bool { return p.first >= end })
}

var (
	phaseStart     = regexp.MustCompile(`(\d+):`)
	betweenWeights = regexp.MustCompile(`(\d) `)
)

// parseSchedule reads what String gave.
func parseSchedule(text string, inputs int) (s Schedule, err error) {
	text = betweenWeights.ReplaceAllString(phaseStart.ReplaceAllString(text, `"$1":`), "$1,")
	if err = json.Unmarshal([]byte(text), &s); err != nil || s == nil {
		return nil, core.ErrPosition
	}
	return s, s.prepare(inputs)
}
