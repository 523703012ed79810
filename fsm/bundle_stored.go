package fsm

import (
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/plan"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// From format 2 on, shipped files are in the store, and the state has references to them.

// StoreBundle records shipped files that the caller has checked and stored.
type StoreBundle struct {
	Hash  string               `msgpack:"hash"`
	Files record.BundleInStore `msgpack:"files"`
	// Replaces is the owner of an earlier copy that the store has lost.
	Replaces *blob.Owner `msgpack:"replaces,omitempty"`
}

func (*StoreBundle) kind() string { return "store-bundle" }

func (op *StoreBundle) perform(s *State, by caller) (Reply, error) {
	old := s.BundleOf(by.tenant, op.Hash)
	lost := old != nil && old.InStore != nil && op.Replaces != nil && *op.Replaces == old.InStore.Archive.Owner
	if !lost && s.renewBundle(by.tenant, op.Hash) {
		return Reply{}, nil
	}
	if !s.acceptsUpload(op.Files.Archive.Owner) || !s.acceptsUpload(op.Files.Outline.Owner) {
		return Reply{}, spec.Errorf(spec.CodeConflict, "the upload of the shipped files took too long, and has been given up: ship less, or from a faster network")
	}
	b := &record.Bundle{Key: record.Scoped(by.tenant, op.Hash), Until: s.after(format.BundleGrace), InStore: new(op.Files)}
	if lost {
		// The queues of the runs that have them go by this.
		b.InStore.Large = old.InStore.Large
		s.indexBundle(old, leave)
	}
	s.bundles.Set(b.Key, b)
	s.indexBundle(b, enter)
	return Reply{Created: true}, nil
}

// KeepBundle gives shipped files, if the tenant has them, the grace of a new upload.
// The reply's Kept says whether it has.
type KeepBundle struct {
	Hash string `msgpack:"hash"`
}

func (*KeepBundle) kind() string { return "keep-bundle" }

func (op *KeepBundle) perform(s *State, by caller) (Reply, error) {
	if s.renewBundle(by.tenant, op.Hash) {
		return Reply{Kept: 1}, nil
	}
	return Reply{}, nil
}

func (s *State) renewBundle(tenant, hash string) (known bool) {
	old := s.BundleOf(tenant, hash)
	if old == nil {
		return false
	}
	b := *old
	b.Until = s.after(format.BundleGrace)
	s.indexBundle(old, leave)
	s.bundles.Set(b.Key, &b)
	s.indexBundle(&b, enter)
	return true
}

// BundleOf returns the shipped files that a tenant has uploaded under a hash, or nil.
func (s *State) BundleOf(tenant, hash string) *record.Bundle {
	b, _ := s.bundles.Get(record.Scoped(tenant, hash))
	return b
}

// shipsLarge reports whether any of a run's shipped files are too large for a worker of
// the first release.
func (s *State) shipsLarge(r *record.Run) bool {
	return slices.ContainsFunc(r.Bundles, func(hash string) bool { return s.BundleOf(r.Tenant, hash).Large() })
}

// addBundle gives a run further shipped files. Its queued jobs may need a newer worker then.
func (s *State) addBundle(r *record.Run, hash string) {
	r.Bundles = append(r.Bundles, hash)
	s.useBundle(r.Tenant, hash, enter)
	if r.ShipsLarge || !s.shipsLarge(r) {
		return
	}
	queued := slices.DeleteFunc(slices.Collect(s.JobsOf(r)), func(j *record.Job) bool { return j.Phase != record.Queued })
	for _, j := range queued {
		s.indexQueued(r, j, leave)
	}
	r.ShipsLarge = true
	for _, j := range queued {
		s.indexQueued(r, j, enter)
	}
}

// capabilitiesFor lists, in order, those that a worker must have to run a job.
func capabilitiesFor(r *record.Run, d *plan.Settings) []string {
	if !r.ShipsLarge {
		return d.Needs
	}
	return slices.Sorted(slices.Values(append(slices.Clip(d.Needs), execution.LargeBundlesCapability)))
}

// launchBundles fills in an attempt's shipped files. An old worker can have been assigned
// it before its run gained large ones, and then gets those that the run had.
func (s *State) launchBundles(r *record.Run, worker string, l *Launch) {
	old := r.ShipsLarge && !s.Worker(worker).Understands([]string{execution.LargeBundlesCapability})
	for i, hash := range r.Bundles {
		b := s.BundleOf(r.Tenant, hash)
		if old && b.Large() {
			return
		}
		if l.Bundles = r.Bundles[:i+1]; b.InStore != nil {
			l.Archives = append(l.Archives, execution.Archive{Hash: hash, File: b.InStore.Archive})
		}
	}
}

// shipsFilesOf reports whether any of a run's shipped files are those of an owner.
func (s *State) shipsFilesOf(r *record.Run, owner blob.Owner) bool {
	return slices.ContainsFunc(r.Bundles, func(hash string) bool {
		stored := s.BundleOf(r.Tenant, hash).InStore
		return stored != nil && stored.Archive.Owner == owner
	})
}

// SmallArchive returns where the store has shipped files that a worker's attempt may ask
// its session for.
func (s *State) SmallArchive(worker string, fence uint64, hash string) (blob.Ref, bool) {
	b := s.bundleOfAttempt(fence, hash)
	if a, _ := s.Attempt(fence); b == nil || a.Worker != worker || b.InStore == nil || b.Large() {
		return blob.Ref{}, false
	}
	return b.InStore.Archive, true
}
