// Package diskcache keeps the files of cache(path). docs/internals/caches.md specifies them.
//
// Its invariants:
//  1. A segment never changes once a manifest names it, and a manifest is replaced only by rename.
//  2. Every byte that is used has just passed a checksum, which the manifest vouches for.
//  3. Only the holder of an entry's write lock changes the entry. Nobody ever waits for that lock.
//  4. A file is deleted only if its name shows that this package made it.
package diskcache

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/core"
)

// Version is the version of the format that this build writes.
const Version = 2

const manifestName, entryPrefix = "manifest.json", "headrace-"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// A Part is one thing that the elements depend on.
type Part struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Plan   bool   `json:"plan,omitempty"` // It tells pipelines apart, and not versions of one.
}

// A Fingerprint is what the elements are known to depend on before any is made.
type Fingerprint []Part

// Digest returns the hash by which parts and entries are known.
func Digest(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

func (f Fingerprint) folder() string {
	var text []byte
	for _, part := range f {
		text = fmt.Appendf(text, "%s\n%s\n", part.Name, part.Digest)
	}
	return entryPrefix + Digest(text)
}

// changes names the parts that only one of the two has, and reports whether any is of the plan.
func (f Fingerprint) changes(old Fingerprint) (names []string, plan bool) {
	for _, part := range slices.Concat(f, old) {
		if !slices.Contains(f, part) || !slices.Contains(old, part) {
			if plan = plan || part.Plan; !slices.Contains(names, part.Name) {
				names = append(names, part.Name)
			}
		}
	}
	return names, plan
}

// A Manifest lists the segments of an entry.
type Manifest struct {
	Version     int               `json:"version"`
	Fingerprint Fingerprint       `json:"fingerprint"`
	Finished    bool              `json:"finished"`
	Returns     []column.Declared `json:"returns,omitempty"` // The ResultType of each step before the cache.
	Segments    []*Segment        `json:"segments,omitempty"`
	Dependencies
}

// Dependencies are the rest of what the elements depend on. Each is checked before they are used.
type Dependencies struct {
	Values   map[string]string `json:"values,omitempty"`   // A digest of each, from when the fill began.
	Changing []string          `json:"changing,omitempty"` // The values that were others at its end.
	Reads    []ReadList        `json:"reads,omitempty"`
	Probes   []Probe           `json:"probes,omitempty"`

	Unrecorded bool `json:"unrecorded,omitempty"` // Version 1 began the entry, so the above may lack anything.
	Differed   bool `json:"differed,omitempty"`   // It replaced one whose elements came out differently, and has not been matched since.
}

// A Probe is a place from which the input can compute a stored element again.
type Probe struct {
	Element  int64          `json:"element"`
	Position *core.Position `json:"position"` // The input's, before that element.
}

// files returns the names of all that the manifest lists.
func (m *Manifest) files() (names []string) {
	for _, segment := range m.Segments {
		names = append(names, segment.File)
	}
	for _, list := range m.Reads {
		names = append(names, list.File)
	}
	return names
}

// An envelope is the same in every version, so that damage is never taken for a later one.
type envelope struct {
	Checksum uint32          `json:"crc32c"`
	Manifest json.RawMessage `json:"manifest"`
}

var errManifest = errors.New("its manifest is damaged")

func readManifest(folder string) (m Manifest, _ error) {
	text, err := os.ReadFile(filepath.Join(folder, manifestName))
	if err != nil {
		return m, err
	}
	var e envelope
	if json.Unmarshal(text, &e) != nil || checksum(e.Manifest) != e.Checksum {
		return m, errManifest
	}
	err = json.Unmarshal(e.Manifest, &m)
	if m.Version > Version {
		return Manifest{}, core.Errorf(core.DataError, "cache: %s has format version %d, and this release reads up to %d. "+
			"Upgrade Headrace, or use another path.", folder, m.Version, Version)
	}
	if err != nil || m.Version < 1 || slices.ContainsFunc(m.Segments, func(s *Segment) bool { return s == nil || s.Elements < 1 }) ||
		slices.ContainsFunc(m.files(), func(name string) bool { return !isOwn(folder, name) }) {
		return Manifest{}, errManifest
	}
	m.Unrecorded = m.Unrecorded || m.Version == 1
	return m, nil
}

func writeManifest(folder string, m *Manifest) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	draft, err := createOwn(folder, "manifest", ".tmp")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(draft, "{\"crc32c\":%d,\"manifest\":%s}\n", checksum(body), body)
	// Segments are not synced: one that a power cut tears fails its checksums, and is made again alone.
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), filepath.Join(folder, manifestName))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

func listChanges(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(names[:most], "; "), len(names)-most)
	}
	return strings.Join(names, "; ")
}

// Replacement returns the segment that has the same elements as another, whose first has a number.
func (m *Manifest) Replacement(first int64, old *Segment) *Segment {
	for _, s := range m.Segments {
		if first == 0 && s.Elements == old.Elements && s.Keys == old.Keys {
			return s
		}
		first -= s.Elements
	}
	return nil
}
