package worker_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker"
)

const waitTimeout = time.Minute

// These make the test binary a worker, for tests that kill one.
const childAddress, childDir = "WORKER_TEST_LEADER", "WORKER_TEST_DIR"

func TestMain(m *testing.M) {
	worker.HelperMain()
	if address := os.Getenv(childAddress); address != "" {
		panic(worker.Run(context.Background(), configFor(os.Getenv(childDir), address)))
	}
	goleak.VerifyTestMain(m)
}

func configFor(dir string, addresses ...string) worker.Config {
	return worker.Config{
		Name: "w1", DataDir: dir, Slots: 4, KillGrace: 200 * time.Millisecond,
		// The tests queue attempts beyond the slots, and these must stay however slow the machine is.
		StandbyTimeout: time.Hour,
		Servers:        func() ([]string, []string) { return addresses, []string{"http://a", "http://b"} },
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
	}
}

// leader plays the other side of the protocol on a real socket.
type leader struct {
	t       testing.TB
	address string
	fences  atomic.Uint64

	mu      sync.Mutex
	welcome wire.Welcome
	conn    *wire.Conn
	hellos  []wire.Hello
	results map[uint64]wire.Result
	ups     []wire.Up
	// answer, if set, adds to the reply to each Up.
	answer func(wire.Up, *wire.Down)
}

func newLeader(t testing.TB) *leader {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &leader{
		t: t, address: listener.Addr().String(), results: map[uint64]wire.Result{},
		welcome: wire.Welcome{Version: wire.Version, Cluster: "c", Term: 1},
	}
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			tasks.Go(func() { l.serve(conn) })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); tasks.Wait() })
	return l
}

func (l *leader) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *leader) serve(raw net.Conn) {
	defer raw.Close()
	var hello wire.Hello
	conn := wire.NewConn(raw)
	if _, err := io.ReadFull(raw, make([]byte, 1)); err != nil || conn.Receive(&hello) != nil {
		return
	}
	l.locked(func() { l.hellos = append(l.hellos, hello); _ = conn.Send(l.welcome) })
	for {
		var up wire.Up
		if conn.Receive(&up) != nil {
			return
		}
		down := wire.Down{Dismissed: up.Leaving}
		l.locked(func() {
			l.conn, l.ups = conn, append(l.ups, up)
			for _, result := range up.Results {
				l.results[result.Fence] = result
				down.Ack = append(down.Ack, result.Fence)
			}
			if l.answer != nil {
				l.answer(up, &down)
			}
		})
		_ = conn.Send(down)
	}
}

// await waits until done, which runs under the lock, holds.
func (l *leader) await(what string, done func() bool) {
	l.t.Helper()
	for limit := time.Now().Add(waitTimeout); ; time.Sleep(2 * time.Millisecond) {
		ok := false
		if l.locked(func() { ok = done() }); ok {
			return
		}
		if time.Now().After(limit) {
			l.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (l *leader) awaitUp(what string, match func(wire.Up) bool) {
	l.t.Helper()
	next := 0
	l.await(what, func() bool {
		for ; next < len(l.ups); next++ {
			if match(l.ups[next]) {
				return true
			}
		}
		return false
	})
}

func (l *leader) send(down wire.Down) {
	l.t.Helper()
	l.await("a session", func() bool { return l.conn != nil && l.conn.Send(down) == nil })
}

func (l *leader) hangUp() { l.locked(func() { _ = l.conn.Close(); l.conn = nil }) }

func (l *leader) assign(a execution.Spec) uint64 {
	l.t.Helper()
	a.Fence = l.fences.Add(1)
	l.send(wire.Down{Assign: []execution.Spec{a}})
	return a.Fence
}

func (l *leader) result(fence uint64) wire.Result {
	l.t.Helper()
	var result wire.Result
	l.await("a result", func() (found bool) { result, found = l.results[fence]; return found })
	return result
}

func (l *leader) run(a execution.Spec) wire.Result { l.t.Helper(); return l.result(l.assign(a)) }

func (l *leader) read(request wire.LogRequest) (chunk wire.LogChunk) {
	l.t.Helper()
	request.ID = l.fences.Add(1)
	l.send(wire.Down{ReadLogs: []wire.LogRequest{request}})
	l.awaitUp("a chunk of a log", func(up wire.Up) bool {
		for _, chunk = range up.Logs {
			if chunk.ID == request.ID {
				return true
			}
		}
		return false
	})
	return chunk
}

// output runs an attempt that must complete, and returns what it printed.
func (l *leader) output(a execution.Spec) string {
	l.t.Helper()
	result := l.run(a)
	if result.Outcome != "completed" {
		l.t.Fatalf("%q: %s: %s %s", a.Argv, result.Outcome, result.Error, result.Tail)
	}
	return string(l.read(wire.LogRequest{Fence: result.Fence}).Data)
}

// start runs a worker until the test ends or stop is called.
func start(t testing.TB, config worker.Config) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- worker.Run(ctx, config) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() {
		if err := stop(); err != nil {
			t.Errorf("worker: %v", err)
		}
	})
	return stop
}

// startPair returns the leader of a new worker, and that worker's data folder.
func startPair(t *testing.T) (*leader, string) {
	l, dir := newLeader(t), t.TempDir()
	start(t, configFor(dir, l.address))
	return l, dir
}

func shell(script string, env ...string) execution.Spec {
	return execution.Spec{Argv: []string{"sh", "-c", script}, Env: env, Workspace: 1}
}

// pidFile is where processes of a test write their ids, as $PIDS.
type pidFile string

func newPidFile(t *testing.T) pidFile { return pidFile(filepath.Join(t.TempDir(), "pids")) }

func (f pidFile) env() string { return "PIDS=" + string(f) }

func (f pidFile) await(l *leader, count int) (pids []int) {
	l.t.Helper()
	l.await("processes to start", func() bool {
		data, _ := os.ReadFile(string(f))
		pids = nil
		for _, field := range strings.Fields(string(data)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
		return len(pids) == count
	})
	return pids
}

// exists is true of a zombie too.
func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
