package worker_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/titan/titan/internal/freeport"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// freePort returns a port that no other test will take.
func freePort(l *leader) int {
	block, err := freeport.Reserve()
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(block.Release)
	awaitFree(l, block.Port)
	return block.Port
}

// awaitFree is needed because a closed socket goes on listening in the child of
// any fork that another test has under way.
func awaitFree(l *leader, port int) {
	l.await("the port to be free", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			_ = conn.Close()
		}
		return errors.Is(err, syscall.ECONNREFUSED)
	})
}

func listen(t *testing.T, port int) net.Listener {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestAServiceIsReadyOnceHealthyAndEndsWhenProbesFail(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	pids := newPidFile(t)
	a := shell(`echo $$ >"$PIDS"; exec sleep 600`, pids.env())
	a.Port, a.Health = freePort(l), "/health"
	listener := listen(t, a.Port)
	if result := l.run(a); result.Outcome != spec.OutcomeFailed || !strings.Contains(result.Error, "is in use by another process") {
		t.Fatalf("on a port in use: %+v", result)
	}
	_ = listener.Close()
	awaitFree(l, a.Port)

	// The test answers the probes in the place of the command: twice unready, once
	// healthy, then failing.
	fence := l.assign(a)
	pid := pids.await(l, 1)[0]
	var probes atomic.Int32
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/health" || probes.Add(1) != 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})}
	listener = listen(t, a.Port)
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	l.awaitUp("readiness", func(up wire.Up) bool { return slices.Contains(up.Ready, fence) })
	if probes.Load() < 3 {
		t.Error("ready before it was healthy")
	}
	result := l.result(fence)
	if result.Outcome != spec.OutcomeFailed || result.Error != "3 probes in a row failed: GET /health answered 503" || exists(pid) {
		t.Errorf("got %+v; the process lives: %t", result, exists(pid))
	}
}

func TestAServiceThatNeverListens(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	a := shell(`test "$TITAN_PORT" -gt 0`)
	a.Port = freePort(l)
	if result := l.run(a); result.Outcome != spec.OutcomeFailed || !strings.Contains(result.Error, "the service exited") {
		t.Errorf("one that exits: %+v", result)
	}
	a.Argv, a.Timeout = []string{"sleep", "600"}, 200*time.Millisecond
	if result := l.run(a); result.Outcome != spec.OutcomeTimeout || !strings.HasPrefix(result.Error, "not ready after 200ms") {
		t.Errorf("one that hangs: %+v", result)
	}
}
