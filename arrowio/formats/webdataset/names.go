package webdataset

import (
	"fmt"
	"sync"

	"headrace/arrowio/storage"
)

// namedShards is how many shards' keys are kept, which covers those that are read in turn.
const namedShards = 32

// names finds a sample's key from its number. It reads twice as far as it is asked to, and keeps
// the keys, so that skipping many bad samples does not read their shard again for each.
type names struct {
	lock sync.Mutex
	keys map[storage.File][]string
}

func (d *dataset) Name(file storage.File, record int64) string {
	n := &d.names
	n.lock.Lock()
	keys := n.keys[file]
	n.lock.Unlock()
	if record >= int64(len(keys)) {
		keys = nil
		// A shard that cannot be read this far leaves the record without a name.
		_ = visit(file, d.limit, func(c *cursor) bool {
			if c.first {
				keys = append(keys, string(c.key))
			}
			return int64(len(keys)) <= 2*record
		})
		n.keep(file, keys)
	}
	if record < 0 || record >= int64(len(keys)) {
		return ""
	}
	return fmt.Sprintf("sample %q", keys[record])
}

func (n *names) keep(file storage.File, keys []string) {
	n.lock.Lock()
	defer n.lock.Unlock()
	if n.keys == nil || len(n.keys) >= namedShards {
		n.keys = map[storage.File][]string{}
	}
	n.keys[file] = keys
}
