package combine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"headrace/core"
)

// A Schedule is the weights of a mixture over time, in order. In a plan it is a list of weights, or an
// object that has such a list under the number of each element at which they change.
type Schedule []phase

type phase struct {
	first   int64 // The element of the mixture from which the weights hold.
	weights []float64
	shares  []uint64 // The weights as integers, so that every machine draws alike.
}

const lastPhaseStart = 1 << 62

// UnmarshalJSON implements json.Unmarshaler.
func (s *Schedule) UnmarshalJSON(text []byte) error {
	lists := map[string]json.RawMessage{}
	if string(text) == "null" {
		return nil
	} else if !bytes.HasPrefix(text, []byte("{")) {
		lists["0"] = text
	} else if err := json.Unmarshal(text, &lists); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		first, err := strconv.ParseInt(key, 10, 64)
		if err != nil || first < 0 || first > lastPhaseStart || strconv.FormatInt(first, 10) != key {
			return fmt.Errorf("weights has the key %.40q; each key must be the number of an element, such as 0 or 10000", key)
		}
		p := phase{first: first}
		if bytes.Contains(lists[key], []byte("null")) {
			return errors.New("weights holds a null; each entry must be a number")
		} else if err := json.Unmarshal(lists[key], &p.weights); err != nil {
			return err
		}
		*s = append(*s, p)
	}
	slices.SortFunc(*s, func(a, b phase) int { return cmp.Compare(a.first, b.first) })
	if len(*s) == 0 || (*s)[0].first != 0 {
		return errors.New("weights does not say how the mixture begins; give it the key 0")
	}
	return nil
}

// String words the schedule for a step's identity.
func (s Schedule) String() string {
	if len(s) == 1 {
		return fmt.Sprint(s[0].weights)
	}
	entries := make([]string, len(s))
	for i, p := range s {
		entries[i] = fmt.Sprintf("%d: %v", p.first, p.weights)
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// prepare checks the weights, and works out their shares.
func (s Schedule) prepare(inputs int) error {
	for i := range s {
		p, where := &s[i], ""
		if p.shares != nil { // A copy of the step is being described.
			continue
		}
		if len(s) > 1 {
			where = fmt.Sprintf(" from element %d on", p.first)
		}
		if len(p.weights) != inputs {
			return fmt.Errorf("there are %d weights for %d datasets%s; give one for each", len(p.weights), inputs, where)
		}
		largest := slices.Max(p.weights)
		if slices.Min(p.weights) < 0 || largest == 0 {
			return fmt.Errorf("weights is %v%s; each must be 0 or more, and one must be above 0", p.weights, where)
		}
		p.shares = make([]uint64, inputs)
		for input, weight := range p.weights {
			if weight > 0 {
				p.shares[input] = max(uint64(math.Round(weight/largest*(1<<40))), 1)
			}
		}
	}
	return nil
}

// from returns the phase that an element falls in, and the later ones.
func (s Schedule) from(element int64) Schedule {
	return s[sort.Search(len(s)-1, func(i int) bool { return s[i+1].first > element }):]
}

// drawn returns the inputs that have a weight at some time.
func (s Schedule) drawn(inputs []*core.Node) (drawn []*core.Node) {
	for i, input := range inputs {
		if slices.ContainsFunc(s, func(p phase) bool { return p.shares[i] > 0 }) {
			drawn = append(drawn, input)
		}
	}
	return drawn
}
