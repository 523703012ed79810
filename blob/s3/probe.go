package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/titan/titan/blob"
)

// Probe tries all that a store must be able to do, on a blob that it then deletes.
// The blob's owner is no attempt's, so a sweep takes one that a crash has left.
func (s *Store) Probe(ctx context.Context) (err error) {
	data := []byte(rand.Text())
	key := blob.Key{Hash: blob.Sum(data)}
	request, err := s.SignPut(ctx, key, int64(len(data)))
	if err == nil {
		err = request.Put(ctx, data)
	}
	if err != nil {
		return fmt.Errorf("write: %w", err)
	}
	defer func() {
		if failed := s.Delete(ctx, key); err == nil && failed != nil {
			err = fmt.Errorf("delete: %w", failed)
		}
	}()
	// Without this check by the service, one worker could overwrite a finished file.
	switch refusal, refused := errors.AsType[answer](request.Put(ctx, make([]byte, len(data)))); {
	case !refused:
		return errors.New("write: the service did not refuse bytes that differ from the signed x-amz-checksum-sha256")
	case refusal.status >= http.StatusInternalServerError:
		return fmt.Errorf("write: %w", refusal)
	}
	if _, err := s.Get(ctx, key, nil); err != nil {
		return fmt.Errorf("read: %w", err)
	}
	if _, err := s.Empty(ctx); err != nil {
		return fmt.Errorf("list: %w", err)
	}
	return nil
}

// Empty reports whether the prefix holds no blobs, but for those of probes.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	for info, err := range s.List(ctx) {
		if err != nil || info.Key.Owner != (blob.Owner{}) {
			return false, err
		}
	}
	return true, nil
}
