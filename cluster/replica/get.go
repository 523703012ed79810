package replica

import (
	"context"
	"errors"
	"fmt"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/transfer"
)

// Get implements blob.Getter. If this server's copy is missing or damaged, it reads
// another and repairs its own. It returns blob.ErrNotFound only once every voter has
// said so: one that does not answer may have the last good copy.
func (s *Store) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	data, own := s.disk.Get(ctx, key, buffer)
	if own == nil {
		return data, nil
	}
	servers, err := s.configuration()
	if err != nil {
		return nil, err
	}
	var failed failures
	if !errors.Is(own, blob.ErrNotFound) {
		failed.add(servers[0], own)
	}
	for _, server := range servers[1:] {
		switch data, err := s.folderOf(server).get(ctx, key, buffer); {
		case err == nil:
			if err := s.repair(ctx, key, data); err != nil {
				signal(s.passes.wake) // which tries again, and says why it cannot
			}
			return data, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case server.Voter && !errors.Is(err, blob.ErrNotFound):
			failed.add(server, err)
		}
	}
	if len(failed) > 0 && s.keeps(key.Owner) {
		return nil, fmt.Errorf("no server that answers has a good copy of %s: %s", key, failed)
	}
	return nil, fmt.Errorf("%w: no server has a good copy of %s", blob.ErrNotFound, key)
}

// repair stores on this server a blob that it should have had.
func (s *Store) repair(ctx context.Context, key blob.Key, data []byte) error {
	if !s.keeps(key.Owner) {
		return nil
	}
	_, err := local{Store: s}.write(ctx, key, int64(len(data)), transfer.Bytes(data))
	if err == nil {
		s.metrics.repairs.Inc()
	}
	return err
}

// Delete implements blob.Store. It fails unless every server answers. A blob that is
// still kept comes back if any copy is left.
func (s *Store) Delete(ctx context.Context, key blob.Key) error {
	servers, err := s.configuration()
	if err != nil {
		return err
	}
	var failed failures
	for _, server := range servers {
		if err := s.folderOf(server).delete(ctx, key); err != nil {
			failed.add(server, err)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("delete %s: %s", key, failed)
	}
	return nil
}
