package times

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // For systems that have no database of their own, as many containers do not.
)

// A zone gives a place's offsets from UTC. It is safe for concurrent use.
type zone struct {
	location *time.Location // nil if the offset never changes.
	fixed    int64

	// days remembers the offsets of days in which the clocks do not change. An entry is the day's number above
	// offsetBits bits of the offset plus offsetBias, so 0 is no entry.
	days *[cachedDays]atomic.Int64
}

const (
	cachedDays = 8192
	offsetBits = 20
	offsetBias = 1 << (offsetBits - 1)
)

var zones sync.Map // By name.

// loadZone takes a name as Arrow writes it: one from the IANA database, or an offset such as +05:30.
func loadZone(name string) (*zone, error) {
	if name == "" || name == "UTC" {
		return &zone{}, nil
	} else if seconds, rest, ok := readOffset([]byte(name)); ok && len(rest) == 0 {
		return &zone{fixed: seconds}, nil
	} else if known, ok := zones.Load(name); ok {
		return known.(*zone), nil
	}
	location, err := time.LoadLocation(name)
	// The machine's own zone would make the results differ between machines.
	if err != nil || strings.EqualFold(name, "local") || name == "localtime" {
		return nil, fmt.Errorf(`there is no time zone %.60q; write a name such as "Europe/Paris" or "UTC", or an offset such as "+05:30"`, name)
	}
	z, _ := zones.LoadOrStore(name, &zone{location: location, days: new([cachedDays]atomic.Int64)})
	return z.(*zone), nil
}

// offsetAt returns how far the zone's clocks are ahead of UTC at an instant. Both are in seconds.
func (z *zone) offsetAt(instant int64) int64 {
	if z.location == nil {
		return z.fixed
	}
	day, _ := floorDivide(instant, secondsPerDay)
	slot := &z.days[day&(cachedDays-1)]
	if entry := slot.Load(); entry != 0 && entry>>offsetBits == day {
		return entry&(1<<offsetBits-1) - offsetBias
	}
	offset := z.lookUp(day * secondsPerDay)
	if offset != z.lookUp((day+1)*secondsPerDay-1) {
		return z.lookUp(instant)
	}
	slot.Store(day<<offsetBits | (offset + offsetBias))
	return offset
}

func (z *zone) lookUp(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// offsetsOf returns the offsets before and after any change of the clocks near a reading, and whether the clocks
// showed that reading under each.
func (z *zone) offsetsOf(reading int64) (before, after int64, underBefore, underAfter bool) {
	before, after = z.offsetAt(reading-secondsPerDay), z.offsetAt(reading+secondsPerDay)
	return before, after, z.offsetAt(reading-before) == before, z.offsetAt(reading-after) == after
}

// readOffset reads Z, +05, +0530 or +05:30 from the start of a text.
func readOffset(text []byte) (seconds int64, rest []byte, ok bool) {
	if len(text) > 0 && text[0] == 'Z' {
		return 0, text[1:], true
	} else if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return 0, nil, false
	}
	hours, rest, ok := readNumber(text[1:], 2, 2)
	minutes := 0
	if ok && len(rest) > 0 && rest[0] == ':' {
		minutes, rest, ok = readNumber(rest[1:], 2, 2)
	} else if n, after, given := readNumber(rest, 2, 2); given {
		minutes, rest = n, after
	}
	if seconds = int64(3600*hours + 60*minutes); text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours <= 23 && minutes <= 59
}
