package api

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/titan/titan/blob"
)

// stalledStore counts the reads that have begun, and answers none.
type stalledStore struct {
	blob.Putter
	reads atomic.Int32
}

func (s *stalledStore) Get(ctx context.Context, _ blob.Key, _ []byte) ([]byte, error) {
	s.reads.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestFewLongListsOfArtifactsAreReadAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &stalledStore{}
		a := &API{config: Config{Files: store}, manifestReads: make(chan struct{}, maxManifestReads)}
		ask := func(size int64, want int32) {
			for fence := range uint64(10) {
				go func() { _, _ = a.manifest(t.Context(), blob.Ref{Owner: blob.AttemptOwner(fence + 1), Size: size}) }()
			}
			synctest.Wait()
			if got := store.reads.Swap(0); got != want {
				t.Errorf("of 10 lists of %d bytes, %d are being read, want %d", size, got, want)
			}
		}
		ask(smallContentBytes+1, maxManifestReads)
		ask(smallContentBytes, 10)
	})
}
