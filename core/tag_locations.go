package core

import "sync"

// A Location is something that holds records, such as a file.
type Location struct {
	ID       string                    // Equal for the same location.
	Describe func(record int64) string // Words for an error, such as `a.tar, sample "x"`.

	// File returns the file that a record is in, and its number there. It is nil without files.
	File func(record int64) (path string, within int64)
}

// FileLocation returns the location of one file's records.
func FileLocation(path string, describe func(record int64) string) Location {
	return Location{ID: path, Describe: describe, File: func(record int64) (string, int64) { return path, record }}
}

// Locations numbers the locations that one run has read from. The zero value is ready.
type Locations struct {
	mu      sync.Mutex
	list    []Location
	numbers map[string]int
}

// Add returns the origin of a location's first record.
func (l *Locations) Add(location Location) Origin {
	l.mu.Lock()
	defer l.mu.Unlock()
	number, known := l.numbers[location.ID]
	if !known {
		if l.numbers == nil {
			l.numbers = map[string]int{}
		}
		number = len(l.list)
		l.numbers[location.ID] = number
		l.list = append(l.list, location)
	}
	return Origin(number) << recordBits
}

// List returns the locations so far, by number.
func (l *Locations) List() []Location {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list
}

// Describe names an origin.
func (l *Locations) Describe(o Origin) string {
	location, record := o.in(l.List())
	return location.Describe(record)
}

// Adopt adds another run's List, and returns the change that renumbers that run's tags,
// or nil if they need none.
func (l *Locations) Adopt(list []Location) func(Tag) Tag {
	moved := make(Renumbering, len(list))
	same := true
	for i, location := range list {
		moved[i] = l.Add(location)
		same = same && moved[i] == Origin(i)<<recordBits
	}
	if same {
		return nil
	}
	return moved.Apply
}

// A Renumbering lists the first origin in this run of each of another run's locations.
type Renumbering []Origin

// Apply returns one of the other run's tags as this run's.
func (r Renumbering) Apply(t Tag) Tag {
	return Tag{t.Key, r[t.Origin>>recordBits].Record(int64(t.Origin))}
}
