package cluster

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// These measure each departure from stock Raft beside its absence, on three
// servers in this process. docs/performance.md has the figures.

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func benchmarkCommit(b *testing.B, tune func(*Config)) {
	l := layOut(b, 3)
	l.tune = tune
	l.start()
	h := l.leader()
	// Small, and each takes effect, as in a chain of jobs.
	value, began := strings.Repeat("x", 200), cpuTime(b)
	for b.Loop() {
		must(b, h.Append(b.Context(), draft(h.Node, "key", value)))
	}
	b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "cpu-ns/op")
}

func BenchmarkSendAhead(b *testing.B) {
	for _, delay := range []time.Duration{0, 2 * time.Millisecond} {
		for _, off := range []bool{false, true} {
			b.Run(fmt.Sprintf("disk=+%s/off=%t", delay, off), func(b *testing.B) {
				benchmarkCommit(b, func(c *Config) {
					c.NoSendAhead = off
					c.beforeAppend = func() error {
						time.Sleep(delay)
						return nil
					}
				})
			})
		}
	}
}

// BenchmarkIdle reports the processor time of a cluster at rest, and how long a
// follower then takes to hear of a commit. Only Titan's figure includes gossip.
func BenchmarkIdle(b *testing.B) {
	measure := func(b *testing.B, commit func() (heard func() bool)) {
		var cores float64
		var lag time.Duration
		for i := 0; b.Loop(); i++ {
			// Off the beat by a different share each time.
			rest, began := time.Second+time.Duration(i)*17*time.Millisecond, cpuTime(b)
			time.Sleep(rest)
			cores += (cpuTime(b) - began).Seconds() / rest.Seconds()
			heard, committed := commit(), time.Now()
			for !heard() {
				time.Sleep(time.Millisecond)
			}
			lag += time.Since(committed)
		}
		b.ReportMetric(100*cores/float64(b.N), "%cpu")
		b.ReportMetric(1000*lag.Seconds()/float64(b.N), "lag-ms")
	}
	b.Run("titan", func(b *testing.B) {
		l := layOut(b, 3)
		l.start()
		measure(b, func() func() bool {
			h := l.leader()
			must(b, put(b.Context(), h.Node, "key", "x"))
			follower, index := l.others(h)[0], h.Stale().Index()
			return func() bool { return follower.Stale().Index() >= index }
		})
	})
	for _, commitTimeout := range []time.Duration{time.Second, raft.DefaultConfig().CommitTimeout} {
		b.Run("stock/CommitTimeout="+commitTimeout.String(), func(b *testing.B) {
			leader, follower := startStock(b, commitTimeout)
			measure(b, func() func() bool {
				future := leader.Apply(nil, limit)
				must(b, future.Error())
				return func() bool { return follower.applied.Load() >= future.Index() }
			})
		})
	}
}

// counter is a state machine that keeps only its index.
type counter struct {
	raft.FSM
	applied atomic.Uint64
}

func (c *counter) Apply(entry *raft.Log) any {
	c.applied.Store(entry.Index)
	return nil
}

// startStock starts three servers of Raft as it comes, with Titan's election timeout.
func startStock(b *testing.B, commitTimeout time.Duration) (leader *raft.Raft, follower *counter) {
	var configuration raft.Configuration
	var transports []*raft.NetworkTransport
	for i := range 3 {
		transport, err := raft.NewTCPTransport("127.0.0.1:0", nil, 3, time.Second, io.Discard)
		must(b, err)
		transports = append(transports, transport)
		configuration.Servers = append(configuration.Servers, raft.Server{ID: raft.ServerID(strconv.Itoa(i)), Address: transport.LocalAddr()})
	}
	servers := map[*raft.Raft]*counter{}
	for i, transport := range transports {
		config, logs, machine := raft.DefaultConfig(), raft.NewInmemStore(), &counter{}
		config.LocalID, config.Logger, config.CommitTimeout = configuration.Servers[i].ID, hclog.NewNullLogger(), commitTimeout
		config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = DefaultElectionTimeout, DefaultElectionTimeout, DefaultElectionTimeout
		server, err := raft.NewRaft(config, machine, logs, logs, raft.NewDiscardSnapshotStore(), transport)
		must(b, err)
		b.Cleanup(func() {
			must(b, server.Shutdown().Error())
			transport.CloseStreams()
		})
		must(b, server.BootstrapCluster(configuration).Error())
		servers[server] = machine
	}
	until(b, "there is a leader", func() bool {
		for server, machine := range servers {
			if server.State() == raft.Leader {
				leader = server
			} else {
				follower = machine
			}
		}
		return leader != nil
	})
	return leader, follower
}

// BenchmarkWatchdog is the time to replace a leader whose disk hangs, which Raft alone never does.
func BenchmarkWatchdog(b *testing.B) {
	l := layOut(b, 3)
	l.start()
	for b.Loop() {
		hung := l.leader()
		release := hung.stall()
		hung.raft.Barrier(0)
		until(b, "another server leads", func() bool { return l.leader() != hung })
		b.StopTimer()
		release()
		l.settle(3)
		b.StartTimer()
	}
}
