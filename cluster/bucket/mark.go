package bucket

import (
	"context"
	"errors"
	"fmt"

	"github.com/titan/titan/fsm/record"
)

// Two clusters can come to share a prefix, when a backup is restored beside the cluster
// that made it. Each would take the other's files for garbage, so only the one that the
// prefix is marked with deletes, or moves files in.

// foreignMark says that a prefix in use is not marked with this cluster's id.
type foreignMark struct {
	place record.Place
	mark  string
}

// refusesWrites is true if another cluster may sweep what this one writes. The one that
// it was restored from does not: it keeps all owners beyond its own counters, and a
// restore raises those.
func (f *foreignMark) refusesWrites() bool { return f.mark != "" && f.mark != f.place.Cluster }

func (f *foreignMark) Error() string {
	cure := fmt.Sprintf("run 'titan store use %s --take-over'; otherwise move to another prefix with 'titan store use'", f.place.URL)
	switch {
	case f.mark == "":
		return fmt.Sprintf("%s has lost its mark, so nothing is deleted or moved there: if no other cluster uses it, %s", f.place.URL, cure)
	case f.refusesWrites():
		return fmt.Sprintf("%s was taken over by cluster %q, so nothing is written there: if that cluster is gone for good, %s", f.place.URL, f.mark, cure)
	}
	return fmt.Sprintf("%s belongs to cluster %s, which this one was made from, so nothing is deleted or moved there: if that cluster is gone for good, %s",
		f.place.URL, f.mark, cure)
}

// checkMark fails unless the place is this cluster's alone.
func (r *Router) checkMark(ctx context.Context, place record.Place) error {
	if place.IsDisks() {
		return nil
	}
	store, err := r.client(place)
	if err != nil {
		return err
	}
	mark, err := store.Mark(ctx)
	if err == nil && mark != r.Node.ClusterID() {
		return &foreignMark{place: place, mark: mark}
	}
	return err
}

// checkWritable goes by the leader's last reading of the mark.
func (r *Router) checkWritable(place record.Place) error {
	if taken, ok := errors.AsType[*foreignMark](r.Problem()); ok && taken.place.Is(place) && taken.refusesWrites() {
		return taken
	}
	return nil
}
