package cache

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// Cache keeps its input, in memory or under Path. The input always runs as epoch 0, so a warm and
// a cold cache give the same data. Its position is the count so far, and a cold cache restores by
// filling up to there.
type Cache struct {
	Path        *string `json:"path"`
	Key         *string `json:"key"`
	Compression *string `json:"compression"`

	// Functions has the host's digest of each thing that the functions before this step depend on.
	Functions map[string]string `json:"functions"`

	// Function answers each surveyRequest.
	Function *hostfn.Function `json:"function"`

	memory memoryCache
	disk   diskCache
	lanes  laneCaches
}

// Traits implements core.Op.
func (c *Cache) Traits() traits.Set {
	return traits.Set{
		Flow: traits.Replay, Ranks: traits.CountsAlike, Split: traits.SplitBefore, KeepsBatches: true, OnDisk: c.Path != nil,
		Code: c.Function.Code(traits.Service), Neutral: []string{"path", "compression", "functions"},
	}
}

// Describe implements core.Op.
func (c *Cache) Describe(n *core.Node) error {
	if n.Length == core.Infinite {
		return errors.New("its input never ends, so the cache would never fill. Put cache() before repeat()")
	}
	if c.Path != nil {
		if err := c.describeDisk(n); err != nil {
			return err
		}
	} else if c.Key != nil || c.Compression != nil {
		return errors.New("key and compression are for a cache on disk. Pass a path, or leave them out")
	}
	if n.Random {
		n.Warn("cache() follows a random step, so every epoch will repeat the first one's order and draws. " +
			"Move cache() before the random steps, unless that is what you want.")
	}
	n.RandomOrder, n.TakeSkip = false, nil
	return nil
}

func (c *Cache) describeDisk(n *core.Node) (err error) {
	switch {
	case *c.Path == "":
		return errors.New("path is empty. Give a folder, or no path to cache in memory")
	case strings.Contains(*c.Path, "://"):
		return errors.New("path is a URL. Give a folder on a local or mounted disk")
	case c.Compression != nil && *c.Compression != "zstd":
		return fmt.Errorf(`compression is %q; it must be "zstd" or None`, *c.Compression)
	case n.CallsHost && c.Functions == nil && c.Key == nil:
		return errors.New(`a function comes before it, whose code the engine cannot see. Give a "key", and change it whenever the function changes`)
	}
	if i := slices.IndexFunc(n.Steps(), (*core.Node).DrawsUnseeded); i >= 0 {
		n.NeedsSeed = fmt.Sprintf("cache(path) follows %s, which is random and has no seed, so no later process could "+
			"use the cache. Move cache() before that step, pass seed= to it, or add .with_options(seed=...).", n.Steps()[i].Name)
	}
	c.disk.root, err = filepath.Abs(*c.Path)
	return err
}

// mayDraw reports whether a step hands a seed to the datasets that its function returns.
func mayDraw(n *core.Node) bool { return n.Traits.Function == traits.Datasets }

// Open implements core.Op.
func (c *Cache) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var first int64
	if err := at.Read(&first); err != nil {
		return nil, err
	}
	c = c.inLane(s)
	if s.Epoch, s.Pass = 0, 0; c.Path == nil {
		return c.memory.open(s, first)
	}
	pass, err := c.begin(s)
	if err != nil {
		return nil, err
	}
	return pass.stream(first), nil
}

// OpenArranged implements rewrite.Store.
func (c *Cache) OpenArranged(filling, s *core.Scope, arrange func(core.Index) core.Index, at *core.Position) (core.Stream, error) {
	if c = c.inLane(filling); c.Path != nil {
		pass, err := c.begin(filling)
		if err != nil {
			return nil, err
		}
		return pass.byIndex(s, arrange, at)
	}
	chunks, err := c.memory.finished(filling)
	if err != nil {
		return nil, err
	}
	stream, err := ops.ReadByIndex(s, arrange(indexOfChunks(s, chunks)), at)
	if err != nil {
		core.ReleaseAll(chunks)
		return nil, err
	}
	return core.OnClose(stream, func() { core.ReleaseAll(chunks) }), nil
}

// Free implements core.Freer.
func (c *Cache) Free() {
	c.memory.hold(nil)
	c.disk.keep(nil)
	c.lanes.free()
}

// warnNotKept says why a cache stays empty.
func warnNotKept(s *core.Scope, corruptFile string) {
	s.Notices.Warn(fmt.Sprintf("cache: nothing is kept, because records of %s were read before it proved damaged, and "+
		"may be wrong. Replace that file, or leave it out.", corruptFile))
}
