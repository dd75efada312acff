// Package wordcache remembers the ids of the words that a thread has encoded.
package wordcache

// Slack is the room that Append needs beyond the ids that it appends, if it is not to move them.
const Slack = 64

// A Model encodes the words that a cache lacks.
type Model interface {
	// AppendWord appends the ids of a word, which must depend on its bytes alone.
	AppendWord(ids []int32, word []byte) ([]int32, error)
}

// A Cache serves one model, on one thread at a time.
type Cache struct {
	limit, bytes int
	words        map[string][]int32
}

// New returns an empty cache that grows to at most limit bytes.
func New(limit int) *Cache { return &Cache{limit: limit, words: map[string][]int32{}} }

// Bytes returns the memory that the cache holds now.
func (c *Cache) Bytes() int { return c.bytes }

// SetLimit changes the limit. A cache that is larger is emptied.
func (c *Cache) SetLimit(limit int) {
	if c.limit = limit; c.bytes > limit {
		c.Release()
	}
}

// Release empties the cache and frees its memory. It can still be used.
func (c *Cache) Release() { c.bytes, c.words = 0, map[string][]int32{} }

// Append appends the ids of the words text[starts[i]:ends[i]].
func (c *Cache) Append(ids []int32, text []byte, starts, ends []int32, m Model) (_ []int32, err error) {
	for i, start := range starts {
		word, from := text[start:ends[i]], len(ids)
		if known, ok := c.words[string(word)]; ok {
			ids = append(ids, known...)
			continue
		}
		if ids, err = m.AppendWord(ids, word); err != nil {
			return ids, err
		}
		if size := 64 + len(word) + 4*(len(ids)-from); c.bytes+size <= c.limit {
			c.words[string(word)], c.bytes = append([]int32(nil), ids[from:]...), c.bytes+size
		}
	}
	return ids, nil
}
