package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/blob/s3"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

const (
	defaultRegion = "us-east-1"
	// tryTimeout is within what a client waits for an answer.
	tryTimeout = 8 * time.Second
)

// Use tries a place and claims it, and only then commits the change. Only the leader can.
func (r *Router) Use(ctx context.Context, state *fsm.State, change spec.StoreChange, commit func(fsm.Op) error) error {
	op := &fsm.UseStore{Abandon: change.Abandon}
	if change.Location == spec.StoreDisks && change != (spec.StoreChange{Location: spec.StoreDisks, Abandon: change.Abandon}) {
		return spec.Errorf(spec.CodeInvalid, "the servers' disks have no endpoint, region or keys, and cannot be taken over")
	}
	// In the first format the commit is refused, with the cure.
	if change.Location != spec.StoreDisks && state.Format > 1 {
		trying, cancel := context.WithTimeoutCause(ctx, tryTimeout, fmt.Errorf("%s have passed", tryTimeout))
		defer cancel()
		var err error
		if op.Place, err = r.prepare(trying, state.Storage(), change); err != nil {
			return spec.Errorf(spec.CodeInvalid, "cannot use the bucket: %v; nothing was changed", err)
		}
	}
	defer r.restart()
	return commit(op)
}

// placeOf fills in what a change leaves out: from the place in use with that URL, so
// that new keys do not go to another service, or else with Amazon's.
func placeOf(storage record.Storage, change spec.StoreChange) record.Place {
	place := record.Place{URL: strings.TrimRight(change.Location, "/"), Endpoint: strings.TrimRight(change.Endpoint, "/"), Region: change.Region}
	for _, known := range storage.Places() {
		if known.URL == place.URL && (place.Endpoint == "" || place.Endpoint == known.Endpoint) {
			place.Endpoint, place.Region = known.Endpoint, cmp.Or(place.Region, known.Region)
		}
	}
	place.Region = cmp.Or(place.Region, defaultRegion)
	place.Endpoint = cmp.Or(place.Endpoint, "https://s3."+place.Region+".amazonaws.com")
	return place
}

func (r *Router) prepare(ctx context.Context, storage record.Storage, change spec.StoreChange) (record.Place, error) {
	place := placeOf(storage, change)
	keys, err := json.Marshal(s3.Keys{AccessKeyID: change.AccessKeyID, SecretAccessKey: change.SecretAccessKey, SessionToken: change.SessionToken})
	if err != nil || len(keys) > spec.MaxValueBytes {
		return place, fmt.Errorf("its keys are over the limit of %d KiB", spec.MaxValueBytes>>10)
	}
	place.SealedKeys, place.Cluster = r.Keys.Seal(keys), r.Node.ClusterID()
	store, err := r.client(place)
	if err != nil {
		return place, err
	}
	mark, err := store.Mark(ctx)
	if err != nil {
		return place, fmt.Errorf("read: %w", err)
	}
	// Only a cluster that was made from the prefix's owner knows which files there to keep.
	inUse := slices.ContainsFunc(storage.Places(), place.Is)
	inherited := mark != "" && slices.ContainsFunc(storage.Places(), func(p record.Place) bool { return p.Cluster == mark })
	switch {
	case mark == place.Cluster, change.TakeOver && (inUse || inherited):
	case inUse && inherited:
		place.Cluster = mark // Only the keys change.
	case inUse || inherited:
		return place, &foreignMark{place: place, mark: mark}
	case mark != "":
		return place, fmt.Errorf("%s belongs to cluster %q: choose another prefix or, if that cluster is gone for good, delete all below this one", place.URL, mark)
	default:
		if empty, err := store.Empty(ctx); err != nil {
			return place, fmt.Errorf("list: %w", err)
		} else if !empty {
			return place, errors.New(place.URL + " holds the files of an unknown cluster: choose another prefix, or delete all below this one")
		}
	}
	if err := store.Probe(ctx); err != nil || mark == place.Cluster {
		return place, err
	}
	if err := store.SetMark(ctx, place.Cluster, mark != ""); err != nil {
		return place, fmt.Errorf("mark the prefix: %w", err)
	}
	return place, nil
}
