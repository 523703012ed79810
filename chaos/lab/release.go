package lab

import (
	"context"
	"net/http"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

// Mixed reports whether the lab has the first release beside this one.
func (l *Lab) Mixed() bool { return l.config.OldBinary != "" }

// SetOld chooses between the first release and this one, for the node's next start.
func (n *Node) SetOld(old bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.old = old && !n.staysNew
}

// StayNew has every later start of the node be of this release.
func (n *Node) StayNew() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.old, n.staysNew = false, true
}

// RunsOld reports whether the node has a process of the first release.
func (n *Node) RunsOld() bool {
	p := n.live()
	return p != nil && p.old
}

// Upgrade asks once for the cluster's format to be raised, and records the first success.
func (l *Lab) Upgrade(ctx context.Context) error {
	var upgrade spec.FormatUpgrade
	if err := l.Ask(ctx, Request{Method: http.MethodPost, Path: "/v1/cluster/upgrade", Out: &upgrade}); err != nil {
		return err
	}
	l.upgraded.Store(true)
	now := l.config.Recorder.Now().At
	l.config.Recorder.Record(func(h *history.History) {
		if h.Releases.Format == 0 {
			h.Releases.Format, h.Releases.UpgradedAt = upgrade.To, now
		}
	})
	return nil
}

// RecordFormats notes the format that each server gives as the cluster's.
func (l *Lab) RecordFormats(ctx context.Context) error {
	formats := map[string]int{}
	for _, n := range l.Voters() {
		var status spec.ClusterStatus
		if err := Await(ctx, func() error { return l.admin.Do(ctx, n, Request{Path: "/v1/cluster?stale=true", Out: &status}) }); err != nil {
			return err
		}
		formats[n.Name] = status.Format
	}
	l.config.Recorder.Record(func(h *history.History) { h.Releases.FinalFormats = formats })
	return nil
}
