package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/transfer"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker/folder"
	"github.com/titan/titan/worker/logs"
	"github.com/titan/titan/worker/runner"
	"github.com/titan/titan/worker/session"
)

const (
	tickInterval = wire.Heartbeat * 4 / 5
	// periodicTicks is how often tails are sent, and the servers' URLs are read.
	periodicTicks = 3
)

// worker drives a Session. Whichever goroutine has an event takes the lock and
// applies it, since a loop of its own would add two hand-offs to every attempt.
type worker struct {
	config Config
	runner *runner.Runner // nil with an Executor
	files  *transfer.Client
	alarm  *time.Timer // fires at session.Wake
	tasks  sync.WaitGroup
	// packsDue cuts short the pause between rounds of packs.
	packsDue chan struct{}

	mu      sync.Mutex
	session *session.Session
	link    *link // nil between connections
	alarmAt time.Time
	awakeAt time.Time
	servers string
	stops   map[uint64]context.CancelFunc
	fetches map[wire.BundleRequest]chan wire.BundleChunk
	// starting holds the jobs that have a slot, and wait only for a CPU to fork on.
	starting map[uint64]bool
	// packs are those that the leader has yet to answer, by their upload.
	packs map[blob.Owner]sentPack
	// unstored and drainUnstored are the bytes of logs that the store lacked when they were
	// last counted for the leader, and for a drain.
	unstored, drainUnstored int64
	closed                  bool
	// finish ends Run, with a cause of errDrained or a refusal.
	finish context.CancelCauseFunc
}

var errDrained = errors.New("drained")

// Run works for a cluster until ctx ends or the leader asks for a drain. It then
// drains and returns nil. It returns an error if it cannot start or the cluster
// refuses it. Either way no attempt is left running.
func Run(ctx context.Context, config Config) (err error) {
	if config, err = config.withDefaults(); err != nil {
		return err
	}
	identity := wire.Identity{
		Name: config.Name, Instance: rand.Text(), Folder: rand.Text(), Boot: 1,
		Address: config.Address, Tags: config.Tags, Exclusive: config.Exclusive,
		Tenant: config.Tenant, Slots: config.Slots, Release: config.Release, Capabilities: execution.Capabilities(),
	}
	w := &worker{
		config:   config,
		alarm:    time.NewTimer(0),
		awakeAt:  time.Now(),
		stops:    map[uint64]context.CancelFunc{},
		starting: map[uint64]bool{},
		packs:    map[blob.Owner]sentPack{},
		packsDue: make(chan struct{}, 1),
		fetches:  map[wire.BundleRequest]chan wire.BundleChunk{},
	}
	defer w.alarm.Stop()
	w.files = w.newFilesClient()
	defer w.files.Close()
	var workspaces []uint64
	if config.Executor == nil {
		var data *folder.Folder
		if data, err = folder.Open(config.DataDir); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, data.Close()) }()
		if w.runner, err = w.openRunner(data.Path); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.runner.Close()) }()
		identity.Folder, identity.Boot = data.ID, data.Boot
		identity.Capabilities = slices.Sorted(slices.Values(append(identity.Capabilities, wire.StoresLogs)))
		w.config.Executor, workspaces = w.runner.Run, w.runner.Workspaces.List()
	}
	w.session = session.New(session.Config{
		Identity: identity, DrainTimeout: config.DrainTimeout, Workspaces: workspaces,
		Standby: session.Standby{After: min(8*config.Slots, 32), Brief: 50 * time.Millisecond, Timeout: config.StandbyTimeout},
	}, w, time.Now())
	return w.run(ctx)
}

func (w *worker) openRunner(dir string) (*runner.Runner, error) {
	c := w.config
	return runner.Open(runner.Config{
		Dir: dir, Name: c.Name, Address: c.Address, User: c.User, CA: c.CA,
		KillGrace: c.KillGrace, ProbeInterval: probeInterval, Logger: c.Logger, Unhealthy: w.setTrouble, FileCacheBytes: c.FileCacheBytes,
		Logs: logs.Limits{LogBytes: c.MaxLogBytes, TotalBytes: c.AllLogsBytes, Count: maxLogs, Age: c.KeepLogs},
	})
}

func (w *worker) run(ctx context.Context) error {
	// The session must outlast ctx, to report how the drain went.
	lifetime, finish := context.WithCancelCause(context.WithoutCancel(ctx))
	defer finish(nil)
	w.finish = finish
	if w.runner != nil {
		// Before the first Hello, so that a worker that starts unhealthy is given nothing.
		w.setTrouble(w.runner.CheckHealth(true))
		w.tasks.Go(func() { w.watchHealth(lifetime) })
		w.tasks.Go(func() { w.storeLogs(lifetime) })
	}
	w.tasks.Go(func() { w.stayConnected(lifetime) })

	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	drain := ctx.Done()
	for ticks := 0; lifetime.Err() == nil; {
		select {
		case <-lifetime.Done():
		case <-drain:
			drain = nil
			w.config.Logger.Info("draining", "timeout", w.config.DrainTimeout)
			w.apply(w.session.Drain)
		case <-w.alarm.C:
			w.apply(func(now time.Time) {
				w.alarmAt = time.Time{}
				w.session.Tick(now)
			})
		case <-ticker.C:
			ticks++
			w.tick(ticks%periodicTicks == 0)
		}
	}

	w.mu.Lock()
	w.closed = true
	for _, stop := range w.stops {
		stop()
	}
	held := w.session.Held()
	w.mu.Unlock()
	w.tasks.Wait()
	if err := context.Cause(lifetime); !errors.Is(err, errDrained) {
		return err
	}
	if held > 0 {
		w.config.Logger.Warn("no leader took the last results; those attempts will count as lost", "attempts", held)
	}
	if w.drainUnstored > 0 {
		w.config.Logger.Warn("the store did not take all logs; a worker that starts on this data folder will send them", "bytes", w.drainUnstored)
	}
	w.config.Logger.Info("drained")
	return nil
}

// apply lets event change the session, and acts on what follows.
func (w *worker) apply(event func(now time.Time)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	now := time.Now()
	// After a freeze, what waits in the socket may have gone to another worker.
	if now.Sub(w.awakeAt) > wire.Silence && w.link != nil {
		w.link.fail(errors.New("this process was frozen"))
	}
	w.awakeAt = now
	if w.link != nil && w.link.ctx.Err() != nil {
		w.link = nil
		w.session.Disconnect()
	}

	event(now)
	w.hastenLogs(now)

	if at := w.session.Wake(); !at.IsZero() && !at.Equal(w.alarmAt) {
		w.alarmAt = at
		w.alarm.Reset(at.Sub(now))
	}
	if w.link != nil && w.session.Pending() && !w.batching() {
		w.link.wake()
	}
	if w.session.Done() {
		w.finish(errDrained)
	}
}

// batching reports whether results should wait for more. While many jobs have yet
// to start, the worker is not short of work, and a commit for each result would
// take CPU from them. The wait ends with those starts or, should one hang, with
// the next heartbeat.
func (w *worker) batching() bool { return 2*len(w.starting)+w.session.Waiting() > w.session.Unsent() }

func (w *worker) tick(periodic bool) {
	periodic = periodic && w.runner != nil
	if periodic {
		w.readServers()
		w.runner.Logs.Expire(time.Now())
		w.countUnstored()
	}
	w.apply(func(time.Time) {
		if l := w.link; l != nil {
			l.heartbeatDue, l.tailsDue = true, l.tailsDue || periodic
			l.wake()
		}
	})
}

// readServers returns their cluster addresses, and notes their URLs for jobs.
func (w *worker) readServers() []string {
	addresses, urls := w.config.Servers()
	w.mu.Lock()
	defer w.mu.Unlock()
	// Servers that have dropped out of sight are still the best guess.
	if len(urls) > 0 {
		w.servers = strings.Join(urls, ",")
	}
	return addresses
}

// Start implements session.Host.
func (w *worker) Start(assignment *execution.Spec, slot int) {
	fence := assignment.Fence
	ctx, stop := context.WithCancel(context.Background())
	w.stops[fence] = stop
	attempt := Attempt{Spec: assignment, Slot: slot, Cluster: w.session.Cluster(), Servers: w.servers}
	if assignment.Port != 0 {
		attempt.Ready = func() { w.apply(func(time.Time) { w.session.Ready(fence) }) }
	}
	if len(assignment.Bundles) > 0 {
		attempt.Fetch = func(ctx context.Context, hash string) ([]byte, error) { return w.fetch(ctx, fence, hash) }
	}
	if w.runner != nil && len(assignment.Inputs)+len(assignment.Artifacts)+len(assignment.Archives) > 0 {
		w.connectFiles(&attempt)
	}
	if w.runner != nil && attempt.Ready == nil && attempt.Fetch == nil && len(assignment.Inputs) == 0 {
		w.starting[fence] = true
		attempt.Started = func() { w.apply(func(time.Time) { delete(w.starting, fence) }) }
	}
	w.tasks.Go(func() {
		defer stop()
		result := w.config.Executor(ctx, attempt)
		result.Fence = fence
		w.apply(func(now time.Time) {
			w.stops[fence]()
			delete(w.stops, fence)
			delete(w.starting, fence)
			w.session.Ended(result, now)
		})
	})
}

// Stop implements session.Host.
func (w *worker) Stop(fence uint64) { w.stops[fence]() }

// Remove implements session.Host.
func (w *worker) Remove(workspace uint64) {
	if w.runner != nil {
		w.runner.Workspaces.Remove(workspace)
	}
}
