package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/internal/freeport"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// serve starts a server that is alive, and answers all else with handler.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			handler(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// dead returns an address that refuses connections.
func dead(t *testing.T) string {
	t.Helper()
	block, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(block.Release)
	return fmt.Sprint("http://127.0.0.1:", block.Port)
}

// frozen returns an address at which, as for a stopped process, the kernel
// takes connections and nothing reads them.
func frozen(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return "http://" + listener.Addr().String()
}

func connect(t *testing.T, o client.Options, servers ...string) *client.Client {
	t.Helper()
	o.Servers = servers
	c, err := client.New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func answer(w http.ResponseWriter, value any) { _ = json.NewEncoder(w).Encode(value) }

func refuse(w http.ResponseWriter, status int, code spec.Code, message string) {
	w.WriteHeader(status)
	answer(w, spec.Error{Code: code, Message: message})
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestEveryTryOfAWriteCarriesTheSameIDs(t *testing.T) {
	t.Parallel()
	var (
		mu    sync.Mutex
		tries []string
	)
	handler := func(w http.ResponseWriter, r *http.Request) {
		var s spec.Submission
		_ = json.NewDecoder(r.Body).Decode(&s)
		mu.Lock()
		defer mu.Unlock()
		switch tries = append(tries, s.ID+" "+r.Header.Get("Idempotency-Key")); len(tries) {
		case 1:
			hangUp(w, r)
		case 2:
			refuse(w, http.StatusServiceUnavailable, spec.CodeUnavailable, "no majority")
		case 3:
			http.Error(w, "a proxy's page", http.StatusBadGateway)
		default:
			answer(w, spec.Admission{ID: s.ID})
		}
	}
	c := connect(t, client.Options{RetryFor: time.Minute}, dead(t), serve(t, handler), serve(t, handler))
	first, err := c.Submit(t.Context(), spec.Submission{})
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.CheckName("run", first.ID); err != nil {
		t.Error(err)
	}
	if _, err = c.Submit(t.Context(), spec.Submission{}); err != nil {
		t.Fatal(err)
	}
	one, two := strings.Fields(tries[0]), strings.Fields(tries[len(tries)-1])
	if len(tries) != 5 || len(slices.Compact(slices.Clone(tries))) != 2 || one[0] == two[0] || one[1] == two[1] {
		t.Errorf("want four equal tries and then new ids, got %q", tries)
	}
}

func TestLeavesAFrozenServerAndDoesNotGoBack(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	thaw := make(chan struct{})
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			calls.Add(1)
		}
		<-thaw
	}))
	defer stuck.Close()
	defer close(thaw)
	live := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, spec.RunStatus{State: spec.RunCompleted}) })
	c := connect(t, client.Options{}, stuck.URL, live)
	for range 3 {
		if run, err := c.WaitRun(t.Context(), "r"); err != nil || run.State != spec.RunCompleted {
			t.Fatal(run, err)
		}
	}
	if calls.Load() > 1 {
		t.Errorf("the frozen server was called %d times", calls.Load())
	}
}

func TestStaysWithASlowServerThatIsAlive(t *testing.T) {
	t.Parallel()
	probes := make(chan struct{}, 100)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			probes <- struct{}{}
			return
		}
		<-probes
		<-probes
		answer(w, spec.RunStatus{ID: "slow"})
	}))
	defer slow.Close()
	c := connect(t, client.Options{RetryFor: time.Minute}, slow.URL)
	if run, err := c.Run(t.Context(), "r"); err != nil || run.ID != "slow" {
		t.Fatal(run, err)
	}
}

func TestKindsOfFailure(t *testing.T) {
	t.Parallel()
	refusing := func(status int, code spec.Code) func(*testing.T) string {
		return func(t *testing.T) string {
			return serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, status, code, "the reason") })
		}
	}
	for name, tc := range map[string]struct {
		server               func(*testing.T) string
		unreachable, unknown bool
		code                 spec.Code
		says                 string
	}{
		"dead":        {dead, true, false, "", "connection refused"},
		"frozen":      {frozen, true, true, "", "does not answer"},
		"hangs up":    {func(t *testing.T) string { return serve(t, hangUp) }, true, true, "", "EOF"},
		"not Titan":   {func(t *testing.T) string { return serve(t, http.NotFound) }, true, false, "", "404"},
		"no majority": {refusing(503, spec.CodeUnavailable), true, true, spec.CodeUnavailable, "the reason"},
		"conflict":    {refusing(409, spec.CodeConflict), false, false, spec.CodeConflict, "the reason"},
		"full":        {refusing(429, spec.CodeFull), false, false, spec.CodeFull, "the reason"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := connect(t, client.Options{RetryFor: time.Nanosecond}, tc.server(t))
			admission, err := c.Submit(t.Context(), spec.Submission{})
			if err == nil || errors.Is(err, client.ErrUnreachable) != tc.unreachable || errors.Is(err, client.ErrUnknownOutcome) != tc.unknown ||
				client.Code(err) != tc.code || !strings.Contains(err.Error(), tc.says) {
				t.Errorf("write: got %v", err)
			}
			if admission.ID == "" {
				t.Error("the id of the run is not given beside the error")
			}
			if _, err := c.Run(t.Context(), "r"); err == nil || errors.Is(err, client.ErrUnknownOutcome) {
				t.Errorf("read: got %v", err)
			}
		})
	}
}

func TestACancelledWriteHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c := connect(t, client.Options{}, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if _, err := c.Cancel(ctx, "r", ""); !errors.Is(err, context.Canceled) || !errors.Is(err, client.ErrUnknownOutcome) {
		t.Errorf("got %v", err)
	}
}

func TestPrefersTheLeader(t *testing.T) {
	t.Parallel()
	leader := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, spec.RunStatus{ID: "leader"}) })
	follower := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Titan-Leader", strings.TrimPrefix(leader, "http://"))
		answer(w, spec.RunStatus{ID: "follower"})
	})
	c := connect(t, client.Options{}, follower, leader)
	for _, want := range []string{"follower", "leader"} {
		if run, err := c.Run(t.Context(), "r"); err != nil || run.ID != want {
			t.Errorf("got %q, %v; want %q", run.ID, err, want)
		}
	}
}

func TestAWaitOutlastsAnOutageThatACallDoesNot(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	var told []bool
	c := connect(t, client.Options{RetryFor: time.Nanosecond, OnOutage: func(err error) {
		told = append(told, err != nil)
		down.Store(false)
	}}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			hangUp(w, r)
		}
		answer(w, spec.RunStatus{State: spec.RunFailed})
	}))

	down.Store(true)
	if _, err := c.WaitRun(t.Context(), "r"); !errors.Is(err, client.ErrUnreachable) {
		t.Fatalf("a wait on a cluster that never answered: got %v", err)
	}
	down.Store(false)
	if _, err := c.Run(t.Context(), "r"); err != nil {
		t.Fatal(err)
	}
	down.Store(true)
	if _, err := c.Run(t.Context(), "r"); !errors.Is(err, client.ErrUnreachable) {
		t.Fatalf("a call in an outage: got %v", err)
	}
	if run, err := c.WaitRun(t.Context(), "r"); err != nil || run.State != spec.RunFailed || !slices.Equal(told, []bool{true, false}) {
		t.Fatal(run, err, told)
	}
}

func TestFollowingCopiesEachByteOnceThroughBrokenAnswersAndRetries(t *testing.T) {
	t.Parallel()
	logs := map[string]string{"1": "first try\n", "2": "second try\n"}
	var reads, looks atomic.Int32
	c := connect(t, client.Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/log") {
			job := spec.JobStatus{State: spec.JobRunning, Attempts: []spec.Attempt{{Number: 1}}}
			if looks.Add(1) > 1 {
				job = spec.JobStatus{State: spec.JobCompleted, Attempts: []spec.Attempt{{Number: 1}, {Number: 2}}}
			}
			answer(w, job)
			return
		}
		log, from := logs[r.FormValue("attempt")], 0
		_, _ = fmt.Sscan(r.FormValue("offset"), &from)
		to := min(from+4, len(log))
		w.Header().Set("Titan-Next-Offset", fmt.Sprint(to))
		w.Header().Set("Titan-Done", fmt.Sprint(to == len(log)))
		_, _ = io.WriteString(w, log[from:to])
		if reads.Add(1)%2 == 0 {
			_ = http.NewResponseController(w).Flush()
			hangUp(w, r)
		}
	}))
	var got strings.Builder
	if err := c.CopyLog(t.Context(), &got, "r", "j", client.LogOptions{Follow: true}); err != nil || got.String() != "first try\nsecond try\n" {
		t.Errorf("got %q, %v", got.String(), err)
	}
}

func TestABrokenBackupIsNotContinuedFromItsStart(t *testing.T) {
	t.Parallel()
	c := connect(t, client.Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		hangUp(w, r)
	}))
	var got strings.Builder
	if err := c.Backup(t.Context(), &got); err == nil || got.String() != "half" {
		t.Errorf("got %q, %v", got.String(), err)
	}
}
