package cache

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
	"headrace/core/state"
	"headrace/core/traits"
)

// Stored caches are found by what this file computes, so a change here rebuilds them all.

const seedPart = "the seed"

// lanePart ends as the name of a split does, so that another lane's entry is not taken for an earlier version.
const lanePart = "the lane, split_by_rank"

func given(argument json.RawMessage) bool { return argument != nil && string(argument) != "null" }

// fingerprint also gives s a seed that any process can repeat, if the pipeline has none.
func (c *Cache) fingerprint(s *core.Scope) (parts diskcache.Fingerprint) {
	add := func(name string, plan bool, data []byte) {
		parts = append(parts, diskcache.Part{Name: name, Digest: diskcache.Digest(data), Plan: plan})
	}
	steps, numbers, count := s.Node.Inputs[0].Steps(), map[*core.Node]int{}, 0
	for _, n := range steps {
		spec := n.OriginalSpec()
		if n.Traits.Flow == traits.PassThrough {
			numbers[n] = numbers[n.Inputs[0]]
			continue
		}
		count++
		numbers[n] = count
		name := fmt.Sprintf("step %d, %s", count, spec.Op)
		if spec.Op == "" {
			name += n.Name
			add(name+": the arrays", false, c.disk.arraysOf(s.Within(n)))
		}
		add(name, true, planOf(n, numbers))
		if n.Listing != nil {
			add(name+": the files' names, sizes or times", false, c.disk.filesOf(n))
			if contents := c.disk.unversionedContents(s, n.Listing); contents != nil {
				add(name+": the files' contents", false, contents)
			}
		}
	}
	if unseeded := slices.ContainsFunc(steps, (*core.Node).DrawsUnseeded); unseeded || slices.ContainsFunc(steps, mayDraw) {
		if !unseeded && !s.Seeded {
			s.Seed = 0
		}
		add(seedPart, true, fmt.Append(nil, s.InputSeeds()))
	} else {
		s.Seed = 0 // Only the generators of worker processes use it.
	}
	for _, name := range slices.Sorted(maps.Keys(c.Functions)) {
		add(name, false, []byte(c.Functions[name]))
	}
	if lane, inLane := s.Lane(); inLane {
		add(lanePart, true, fmt.Append(nil, lane))
	}
	if c.Key != nil {
		add("key", true, []byte(*c.Key))
	}
	return parts
}

// planOf returns a step's arguments and inputs, in a form that spacing and order do not change.
func planOf(n *core.Node, numbers map[*core.Node]int) []byte {
	step := map[string]any{}
	for name, value := range n.OriginalSpec().Arguments {
		// A function has parts of its own.
		if given(value) && name != "function" && !slices.Contains(n.Traits.Neutral, name) {
			step[name] = value
		}
	}
	unsign(step, n)
	if n.UsesModels { // The JSON may have only a model's path, or else megabytes of it.
		delete(step, "expression")
		step["expressions"] = n.Identity
	}
	if source, ok := n.Op.(ops.Widener); ok && source.WidenedType() != nil {
		step["widened type"] = source.WidenedType().Notation()
	}
	inputs := []int{}
	for _, input := range n.Inputs {
		inputs = append(inputs, numbers[input])
	}
	step["inputs"] = inputs
	text, _ := json.Marshal(step) // The plan has been parsed, so it is JSON.
	return withUnsignedRoots(text, n)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withUnsignedRoots is unsign for the URLs beneath which a step's expressions read, wherever they are in its text.
func withUnsignedRoots(text []byte, n *core.Node) []byte {
	for _, root := range n.Roots {
		text = jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
			var value string
			if json.Unmarshal(quoted, &value) == nil && value == root.Location {
				quoted, _ = json.Marshal(objectstore.Unsigned(value))
			}
			return quoted
		})
	}
	return text
}

// unsign keeps a cache in use when its URLs are signed again, and leaves no secret to be guessed from it.
func unsign(step map[string]any, n *core.Node) {
	if paths := ops.PatternsOf(n); slices.ContainsFunc(paths, objectstore.IsURL) {
		for i, path := range paths {
			paths[i] = objectstore.Unsigned(path)
		}
		delete(step, n.Traits.Paths)
		step["paths"] = paths
	}
}

// arraySampleBytes is how much of a source's arrays each pass compares with what was hashed whole.
const arraySampleBytes = 16 << 20

func (d *diskCache) arraysOf(s *core.Scope) []byte {
	type sampled struct {
		source *core.Node
		sample uint32
	}
	key := sampled{s.Node, s.Node.Op.(state.Sampler).Sample(arraySampleBytes)}
	return d.remembered(key, func() []byte { return contentOf(s) })
}

// contentOf hashes the rows of a source that borrows the host's memory.
func contentOf(s *core.Scope) []byte {
	hash, index := sha256.New(), s.Node.Op.(core.Indexer).Index(s)
	_, _ = fmt.Fprintln(hash, s.Node.Element.Notation(), index.Len)
	rows := int64(max(1<<20/(index.RowBytes+1), 1))
	for first := int64(0); first < index.Len; first += rows {
		if s.Context.Err() != nil {
			return nil
		}
		index.Fetch(ops.Consecutive(first, int(min(rows, index.Len-first))), func(c *core.Chunk) {
			defer c.Release()
			if c.Fault == nil {
				ipc.Dump(hash, &c.Data)
			}
		})
	}
	return hash.Sum(nil)
}

// Every pass looks at the files again, unless they are so many that this would hold it up.
const mostFilesToWatch = 10_000

func (d *diskCache) filesOf(n *core.Node) []byte {
	if files := n.Listing.Files; len(files) <= mostFilesToWatch {
		return versionsOf(files)
	}
	return d.remembered(n, func() []byte { return versionsOf(n.Listing.Files) })
}

func versionsOf(files []storage.File) []byte {
	hash := sha256.New()
	for _, file := range files {
		// The listed size is there too, so that a reader which has missed a change poisons nothing.
		_, _ = fmt.Fprintf(hash, "%s\x00%d\x00", file.Identity(), file.Size)
		if file.Remote() { // No other version can be read.
			_, _ = fmt.Fprintf(hash, "%s\x00", file.Version())
		} else if now, err := os.Stat(file.Path); err == nil {
			_, _ = fmt.Fprintf(hash, "%d\x00%d\x00", now.Size(), now.ModTime().UnixNano())
		}
	}
	return hash.Sum(nil)
}

// remembered computes a source's digest once for the life of the dataset, unless that gives nil.
func (d *diskCache) remembered(key any, compute func() []byte) []byte {
	if known, ok := d.digests.Load(key); ok {
		return known.([]byte)
	}
	digest := compute()
	if digest != nil {
		d.digests.Store(key, digest)
	}
	return digest
}
