package webdataset

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// scattered tells a sample that lacks a member from one whose members lie apart.
//
// It reads the whole shard's headers when the first incomplete sample is met. So the error comes at
// a sample's first part, the answer is the same after a restore, and complete samples cost nothing.
type scattered struct {
	keys map[string][]string // The extensions of each key that has several parts. Nil until it is needed.
}

func (s *scattered) check(shard *shard, key []byte) error {
	if s.keys == nil {
		if err := s.findScatteredKeys(shard); err != nil {
			return err
		}
	}
	extensions, found := s.keys[string(key)]
	if !found {
		return nil
	}
	return fmt.Errorf("the members with the key %q, %s, are not next to each other in the archive. "+
		"Sort the archive by name, as `tar --sort=name -cf SHARD.tar FOLDER` does", key, quoted(extensions))
}

func (s *scattered) findScatteredKeys(shard *shard) error {
	type sample struct {
		extensions []string
		parts      int
		reused     bool // An extension recurs, so these are different samples under one key.
	}
	samples := map[string]*sample{}
	var current *sample
	err := shard.visit(func(c *cursor) bool {
		if c.first {
			if current = samples[string(c.key)]; current == nil {
				current = new(sample)
				samples[string(c.key)] = current
			}
			current.parts++
		}
		if slices.Contains(current.extensions, string(c.extension)) {
			current.reused = true
		} else {
			current.extensions = append(current.extensions, string(c.extension))
		}
		return true
	})
	if storage.IsOutage(err) || errors.As(err, new(mem.OverLimit)) { // The scan itself reports damage, when it gets there.
		return err
	}
	s.keys = map[string][]string{}
	for key, sample := range samples {
		if sample.parts > 1 && !sample.reused {
			s.keys[key] = sample.extensions
		}
	}
	return nil
}
