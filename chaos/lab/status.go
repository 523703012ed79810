package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

const (
	pollInterval  = 100 * time.Millisecond
	watchInterval = 400 * time.Millisecond
	hashInterval  = 5 * time.Second
)

// Sleep waits for d and reports whether ctx outlasted it.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Await calls check until it passes or ctx ends. It returns the last error that
// was not just the end of ctx.
func Await(ctx context.Context, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !Sleep(ctx, pollInterval) {
			return last
		}
	}
}

// Ask sends a request of the harness's own, which is not recorded, to each
// voter in turn until one gives a definite answer. The last leader goes first.
func (l *Lab) Ask(ctx context.Context, r Request) error {
	err := errors.New("no server is running")
	for _, n := range l.candidates() {
		err = l.admin.Do(ctx, n, r)
		if outcome, code := Classify(err); outcome == history.OK || code != "" {
			break
		}
	}
	return err
}

func (l *Lab) candidates() []*Node {
	l.mu.Lock()
	nodes := slices.Clone(l.voters)
	if i := slices.Index(nodes, l.leader); i > 0 {
		nodes[0], nodes[i] = nodes[i], nodes[0]
	}
	l.mu.Unlock()
	return slices.DeleteFunc(nodes, func(n *Node) bool { return !n.Awake() })
}

// Leader returns a voter that names itself as the leader, and its view.
func (l *Lab) Leader(ctx context.Context) (*Node, spec.ClusterStatus, error) {
	for _, n := range l.candidates() {
		var status spec.ClusterStatus
		err := l.admin.Do(ctx, n, Request{Path: "/v1/cluster?stale=true", Out: &status})
		if err == nil && status.Leader == n.Name {
			l.mu.Lock()
			l.leader = n
			l.mu.Unlock()
			return n, status, nil
		}
	}
	return nil, spec.ClusterStatus{}, errors.New("there is no leader")
}

// Whole returns nil if the cluster is exactly the Voters, each healthy, voting
// and caught up.
func (l *Lab) Whole(ctx context.Context) error {
	_, status, err := l.Leader(ctx)
	if err != nil {
		return err
	}
	voters := l.Voters()
	if len(status.Servers) != len(voters) {
		return fmt.Errorf("the servers should be %v and are %+v", Names(voters), status.Servers)
	}
	for _, n := range voters {
		if !slices.ContainsFunc(status.Servers, func(s spec.ServerStatus) bool {
			return s.Name == n.Name && s.Healthy && s.Role != "non-voter"
		}) {
			return fmt.Errorf("%s is not a healthy voter in %+v", n.Name, status.Servers)
		}
		if err := l.admin.Do(ctx, n, Request{Path: "/readyz"}); err != nil {
			return fmt.Errorf("%s is not ready: %w", n.Name, err)
		}
	}
	return nil
}

// Healthy is Whole, with every worker ready too.
func (l *Lab) Healthy(ctx context.Context) error {
	if err := l.Whole(ctx); err != nil {
		return err
	}
	var workers spec.Page[spec.WorkerStatus]
	if err := l.Ask(ctx, Request{Path: "/v1/workers", Out: &workers}); err != nil {
		return err
	}
	for _, n := range l.Workers {
		if !slices.ContainsFunc(workers.Items, func(w spec.WorkerStatus) bool {
			return w.Name == n.Name && w.State == spec.WorkerReady
		}) {
			return fmt.Errorf("%s is not ready in %+v", n.Name, workers.Items)
		}
	}
	return nil
}

// WatchLeader records who leads until ctx ends.
func (l *Lab) WatchLeader(ctx context.Context) {
	for last := ""; Sleep(ctx, watchInterval); {
		_, status, _ := l.Leader(ctx) // no leader is worth recording too
		if status.Leader != last && ctx.Err() == nil {
			last = status.Leader
			change := history.Leader{At: l.config.Recorder.Now().At, Name: last}
			l.config.Recorder.Record(func(h *history.History) { h.Leaders = append(h.Leaders, change) })
		}
	}
}

// WatchHashes samples the servers' state hashes until ctx ends. A replica that
// diverged can be mended by a later snapshot, so the last round is not enough.
func (l *Lab) WatchHashes(ctx context.Context) {
	for Sleep(ctx, hashInterval) {
		l.recordHashes(l.hashes(ctx), false)
	}
}

// Converge waits until every voter has applied the same index, and records
// the hashes there.
func (l *Lab) Converge(ctx context.Context) error {
	return Await(ctx, func() error {
		hashes := l.hashes(ctx)
		if len(hashes) < len(l.Voters()) ||
			slices.ContainsFunc(hashes, func(h history.Hash) bool { return h.Index != hashes[0].Index }) {
			return fmt.Errorf("of %v, those that answer are at %+v", Names(l.Voters()), hashes)
		}
		l.recordHashes(hashes, true)
		return nil
	})
}

func (l *Lab) hashes(ctx context.Context) []history.Hash {
	nodes := l.candidates()
	answers := make(chan history.Hash)
	for _, n := range nodes {
		go func() {
			hash := history.Hash{Server: n.Name}
			_ = l.admin.Do(ctx, n, Request{Path: "/v1/cluster/hash", Out: &hash.StateHash}) // left empty
			answers <- hash
		}()
	}
	var hashes []history.Hash
	for range nodes {
		if hash := <-answers; hash.Hash != "" {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

func (l *Lab) recordHashes(hashes []history.Hash, final bool) {
	l.config.Recorder.Record(func(h *history.History) {
		for _, hash := range hashes {
			hash.Final = final
			h.Hashes = append(h.Hashes, hash)
		}
	})
}
