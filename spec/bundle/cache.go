package bundle

import (
	"sync"

	"github.com/titan/titan/spec"
)

const (
	maxCachedBundles = 256
	maxCachedBytes   = 16 << 20
)

// ScriptCache keeps the first lines of the files of up to 256 bundles, and at most
// 16 MiB of them. The zero value is ready, and safe for concurrent use.
type ScriptCache struct {
	mu     sync.Mutex
	byHash map[string]firstLines
	bytes  int
}

// Warnings is like the function of that name, but unpacks data only if the cache
// lacks its hash.
func (c *ScriptCache) Warnings(hash string, data []byte, w *spec.Workflow) []spec.Problem {
	names := scripts(w)
	if len(names) == 0 {
		return nil
	}
	c.mu.Lock()
	lines, known := c.byHash[hash]
	c.mu.Unlock()
	if !known {
		lines = readFirstLines(data)
		c.add(hash, lines)
	}
	return lines.warnings(names)
}

func (c *ScriptCache) add(hash string, lines firstLines) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.byHash[hash]; known || lines.bytes > maxCachedBytes {
		return
	}
	if c.byHash == nil || len(c.byHash) == maxCachedBundles || c.bytes+lines.bytes > maxCachedBytes {
		c.byHash, c.bytes = map[string]firstLines{}, 0
	}
	c.byHash[hash] = lines
	c.bytes += lines.bytes
}
