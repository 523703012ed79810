package worker_test

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/rpc/wire"
	"github.com/titan/titan/spec"
)

func listen(t *testing.T, address string) *net.TCPListener {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.(*net.TCPListener)
}

func TestAServiceIsReadyOnceHealthyAndEndsWhenProbesFail(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	pids := newPidFile(t)
	listener := listen(t, "127.0.0.1:0")
	a := shell(`echo $$ >"$PIDS"; exec sleep 600`, pids.env())
	a.Port, a.Health = listener.Addr().(*net.TCPAddr).Port, "/health"
	if result := l.run(a); result.Outcome != spec.OutcomeFailed || !strings.Contains(result.Error, "is in use by another process") {
		t.Fatalf("on a port in use: %+v", result)
	}
	_ = listener.Close()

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
	listener = listen(t, listener.Addr().String())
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
	listener := listen(t, "127.0.0.1:0")
	_ = listener.Close()
	a := shell(`test "$TITAN_PORT" -gt 0`)
	a.Port = listener.Addr().(*net.TCPAddr).Port
	if result := l.run(a); result.Outcome != spec.OutcomeFailed || !strings.Contains(result.Error, "the service exited") {
		t.Errorf("one that exits: %+v", result)
	}
	a.Argv, a.Timeout = []string{"sleep", "600"}, 200*time.Millisecond
	if result := l.run(a); result.Outcome != spec.OutcomeTimeout || !strings.HasPrefix(result.Error, "not ready after 200ms") {
		t.Errorf("one that hangs: %+v", result)
	}
}
