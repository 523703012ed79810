package logread

import (
	"context"
	"sync"

	"github.com/titan/titan/blob"
)

// Packs reads packs from the store, and keeps the last few: a long log takes several
// chunks from each, and the logs of a run's jobs are read one after another.
type Packs struct {
	Store blob.Getter

	mu     sync.Mutex
	recent [16]cachedPack
	next   int
}

type cachedPack struct {
	key  blob.Key
	data []byte
}

func (p *Packs) get(ctx context.Context, key blob.Key) ([]byte, error) {
	p.mu.Lock()
	recent := p.recent
	p.mu.Unlock()
	for _, cached := range recent {
		if cached.key == key {
			return cached.data, nil
		}
	}
	data, err := p.Store.Get(ctx, key, nil)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent[p.next], p.next = cachedPack{key, data}, (p.next+1)%len(p.recent)
	return data, nil
}
