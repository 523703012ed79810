package history

import (
	"container/list"
	"sync"
	"time"
)

// cacheLife is how long a cache holds on to what nobody asks for.
const cacheLife = time.Minute

// cache keeps the values that were used last, up to a size in bytes. It keeps the very
// last whatever its size, so that the pages of a huge run cost one decoding.
type cache[K comparable, V any] struct {
	limit int

	mu    sync.Mutex
	bytes int
	// order has the last used first.
	order  list.List
	byKey  map[K]*list.Element
	expiry *time.Timer
}

type cached[K comparable, V any] struct {
	key   K
	value V
	bytes int
}

func newCache[K comparable, V any](limit int) *cache[K, V] {
	c := &cache[K, V]{limit: limit, byKey: map[K]*list.Element{}}
	c.expiry = time.AfterFunc(cacheLife, c.clear)
	c.expiry.Stop()
	return c
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.byKey[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(e)
	c.expiry.Reset(cacheLife)
	return e.Value.(cached[K, V]).value, true
}

func (c *cache[K, V]) put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.byKey[key]; ok {
		return
	}
	c.byKey[key] = c.order.PushFront(cached[K, V]{key: key, value: value, bytes: bytes})
	for c.bytes += bytes; c.bytes > c.limit && c.order.Len() > 1; {
		oldest := c.order.Remove(c.order.Back()).(cached[K, V])
		delete(c.byKey, oldest.key)
		c.bytes -= oldest.bytes
	}
	c.expiry.Reset(cacheLife)
}

func (c *cache[K, V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.order.Init()
	clear(c.byKey)
	c.bytes = 0
}
