package limit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/titan/titan/bench/child"
)

// nodeVariable holds a node as JSON in the processes that Commit starts.
const nodeVariable = "TITAN_BENCH_RAFT_NODE"

type node struct {
	Dir     string
	Ports   []int
	Self    int
	Commits int
}

// Commit returns the mean time of n commits, one after another, by three
// processes that run hashicorp/raft on bolt with fsync and nothing else. They are
// copies of this program, whose main must call NodeMain.
func Commit(ctx context.Context, n int) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	port, err := child.FreePorts(3)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "bench-raft-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	var last *child.Process
	for i := range 3 {
		settings, err := json.Marshal(node{Dir: dir, Ports: []int{port, port + 1, port + 2}, Self: i, Commits: n})
		if err != nil {
			return 0, err
		}
		cmd := exec.Command(self)
		cmd.Env = append(os.Environ(), nodeVariable+"="+string(settings))
		if last, err = child.Start(cmd, filepath.Join(dir, "log")); err != nil {
			return 0, err
		}
		defer last.Stop(os.Kill)
	}
	var mean time.Duration
	err = last.Await(ctx, func(context.Context) error {
		text, err := os.ReadFile(filepath.Join(dir, "result"))
		if err == nil {
			mean, err = time.ParseDuration(string(text))
		}
		return err
	})
	return mean, err
}

// NodeMain returns at once unless Commit started this process.
func NodeMain() {
	var n node
	if json.Unmarshal([]byte(os.Getenv(nodeVariable)), &n) == nil {
		log.Fatal(n.serve())
	}
}

// serve measures whenever this node leads, until the process is killed.
func (n node) serve() error {
	r, err := n.open()
	if err != nil {
		return err
	}
	entry := make([]byte, 200)
	commit := func(count int) error {
		for range count {
			if err := r.Apply(entry, 0).Error(); err != nil {
				return err
			}
		}
		return nil
	}
	for {
		if leading := <-r.LeaderCh(); !leading || commit(n.Commits/10+1) != nil {
			continue
		}
		start := time.Now()
		if commit(n.Commits) != nil {
			continue
		}
		mean := time.Since(start) / time.Duration(n.Commits)
		if err := os.WriteFile(filepath.Join(n.Dir, "result"), []byte(mean.String()), 0o600); err != nil {
			return err
		}
	}
}

func (n node) open() (*raft.Raft, error) {
	config := raft.DefaultConfig()
	config.LocalID, config.LogLevel = raft.ServerID(strconv.Itoa(n.Self)), "error"
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 250*time.Millisecond, 250*time.Millisecond, 250*time.Millisecond
	store, err := raftboltdb.New(raftboltdb.Options{
		Path:        filepath.Join(n.Dir, fmt.Sprintf("raft-%d.db", n.Self)),
		BoltOptions: &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, err
	}
	cache, err := raft.NewLogCache(512, store)
	if err != nil {
		return nil, err
	}
	transport, err := raft.NewTCPTransport(child.Address(n.Ports[n.Self]), nil, 3, 10*time.Second, io.Discard)
	if err != nil {
		return nil, err
	}
	var voters raft.Configuration
	for i, port := range n.Ports {
		voters.Servers = append(voters.Servers, raft.Server{ID: raft.ServerID(strconv.Itoa(i)), Address: raft.ServerAddress(child.Address(port))})
	}
	snapshots := raft.NewDiscardSnapshotStore()
	if err := raft.BootstrapCluster(config, cache, store, snapshots, transport, voters); err != nil {
		return nil, err
	}
	return raft.NewRaft(config, noState{}, cache, store, snapshots, transport)
}

// noState is a state machine that keeps nothing.
type noState struct{}

func (noState) Apply(*raft.Log) any                   { return nil }
func (s noState) Snapshot() (raft.FSMSnapshot, error) { return s, nil }
func (noState) Restore(io.ReadCloser) error           { return nil }
func (noState) Persist(sink raft.SnapshotSink) error  { return sink.Close() }
func (noState) Release()                              {}
