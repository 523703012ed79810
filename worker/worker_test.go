package worker_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker"
)

func TestEnvironment(t *testing.T) {
	t.Setenv("TITAN_TOKEN", "the worker's own")
	t.Setenv("KEPT", "worker")
	t.Setenv("REPLACED", "worker")
	l := newLeader(t)
	config := configFor(t.TempDir(), l.address)
	config.CA = []byte("the certificate")
	start(t, config)
	const awkward = "'\"$(false) `x` \n\\ é"
	got := strings.Split(l.output(execution.Spec{
		Tenant: "t", Run: "r", Job: "j", Attempt: 2, Argv: []string{"env", "-0"},
		Env: []string{"REPLACED=first", "REPLACED=" + awkward, "TITAN_JOB=forged"}, Secrets: []string{"KEY=hunter2"},
	}), "\x00")
	for _, want := range []string{
		"KEPT=worker", "REPLACED=" + awkward, "KEY=***", "TITAN_TENANT=t", "TITAN_RUN=r", "TITAN_JOB=j", "TITAN_ATTEMPT=2",
		"TITAN_FENCE=1", "TITAN_SLOT=0", "TITAN_WORKER=w1", "TITAN_SERVER=http://a,http://b", "TITAN_TOKEN", "TITAN_PORT",
	} {
		name, _, set := strings.Cut(want, "=")
		found := slices.DeleteFunc(slices.Clone(got), func(pair string) bool { return !strings.HasPrefix(pair, name+"=") })
		if set && !slices.Equal(found, []string{want}) || !set && len(found) > 0 {
			t.Errorf("%s: got %q", name, found)
		}
	}
	if got := l.output(shell(`cat "$TITAN_CA" -`)); got != "the certificate" {
		t.Errorf("TITAN_CA and standard input hold %q", got)
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	l.output(shell(`echo true >bare; printf '#!/bin/sh\r\n' >crlf; chmod +x bare crlf; touch plain; mkdir sub; printf '#!/bin/sh\nexit 7' >sub/tool; chmod +x sub/tool`))
	direct := func(argv ...string) execution.Spec { return execution.Spec{Argv: argv, Workspace: 1} }
	for _, c := range []struct {
		assignment execution.Spec
		want       string
	}{
		{shell(`echo out; echo err >&2; exit 3`), `failed 3 [] "out\nerr\n"`},
		{shell(`kill -USR1 $$`), `failed -1 SIGUSR1`},
		{shell(`echo quiet; printf 'b=1\na=2\n' >>"$TITAN_OUTPUT"`), `completed 0 [a=2 b=1] ""`},
		{shell(`test ! -e "$TITAN_OUTPUT"`), `completed 0 [] ""`},
		{shell(`echo nonsense >"$TITAN_OUTPUT"`), `failed 0 [] "" line 1 of TITAN_OUTPUT`},
		{shell(`mkfifo "$TITAN_OUTPUT"`), `must be a plain file`},
		{shell(`ln -s "$PWD/plain" "$TITAN_OUTPUT"`), `must be a plain file`},
		{execution.Spec{Argv: []string{"sh", "-c", `echo "$S"; exit 1`}, Secrets: []string{"S=hunter2"}}, `failed 1 [] "***\n"`},
		{execution.Spec{Argv: []string{"sleep", "600"}, Options: execution.Options{Timeout: 50 * time.Millisecond}}, `timed out after 50ms`},
		{execution.Spec{Argv: []string{"tool"}, Env: []string{"PATH=sub"}, Workspace: 1}, `failed 7`},
		{execution.Spec{Argv: []string{"./tool"}, Options: execution.Options{Dir: "sub"}, Workspace: 1}, `failed 7`},
		{execution.Spec{Argv: []string{"true"}, Options: execution.Options{Dir: "absent"}}, `cannot enter the directory`},
		{direct("no-such-program"), `failed -1 [] "" command not found: "no-such-program"`},
		{direct("./absent"), `command not found`},
		{direct("echo hello"), `an element of its own`},
		{direct("./bare"), `needs a #! line`},
		{direct("./crlf"), `CRLF`},
		{direct("./plain"), `is it executable`},
		{direct("echo", "a\x00b"), `NUL`},
		{direct("echo", strings.Repeat("x", 4<<20)), `more than the system takes`},
	} {
		r := l.run(c.assignment)
		got := strings.Join(strings.Fields(fmt.Sprintf("%s %d %s %v %q %s", r.Outcome, r.ExitCode, r.Signal, r.Outputs, r.Tail, r.Error)), " ")
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %s, want %s", c.assignment.Argv, got, c.want)
		}
	}
}

func TestInputFilesLastAsLongAsTheAttempt(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	a := shell(`cat "$ROWS"; echo "$ROWS"; ls`)
	a.Files = []execution.InputFile{{Name: "ROWS", Data: []byte("[1]\n")}}
	got := strings.Fields(l.output(a))
	if len(got) != 2 || got[0] != "[1]" {
		t.Fatalf("got %q", got)
	}
	if _, err := os.Stat(got[1]); !os.IsNotExist(err) {
		t.Errorf("the file is left: %v", err)
	}
}

func TestWorkspacesSurviveARestartAndGoWhenReleased(t *testing.T) {
	t.Parallel()
	l, dir := newLeader(t), t.TempDir()
	stop := start(t, configFor(dir, l.address))
	first := shell(`mkdir -p a/b; echo kept >a/b/file; chmod 500 a/b a; pwd`)
	path := strings.TrimSpace(l.output(first))
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	l.hangUp()
	start(t, configFor(dir, l.address))
	other := shell(`ls; rmdir "$PWD"`)
	other.Workspace = 2
	if got := l.output(shell(`cat a/b/file`)) + l.output(other) + l.output(other); got != "kept\n" {
		t.Errorf("got %q", got)
	}
	if chunk := l.read(wire.LogRequest{Fence: 1}); string(chunk.Data) != path+"\n" || !chunk.Done {
		t.Errorf("the log from before the restart: %+v", chunk)
	}
	l.locked(func() { l.answer = func(up wire.Up, down *wire.Down) { down.Release = up.Idle } })
	l.await("an empty folder of workspaces", func() bool {
		entries, err := os.ReadDir(filepath.Dir(path))
		return err == nil && len(entries) == 0
	})
}

// serveBundle has the leader hand out files in small chunks. It hangs up once,
// in the middle, and counts how often it is asked for the first chunk.
func serveBundle(l *leader, files map[string][]byte) (hash string, fetches *int) {
	data, err := bundle.PackFiles(files)
	if err != nil {
		l.t.Fatal(err)
	}
	fetches = new(int)
	interrupted := false
	l.locked(func() {
		l.answer = func(up wire.Up, down *wire.Down) {
			for _, request := range up.Fetch {
				chunk := wire.BundleChunk{Request: request, Size: len(data), Data: data[request.Offset:min(len(data), request.Offset+40)]}
				switch {
				case request.Hash != bundle.Hash(data):
					chunk = wire.BundleChunk{Request: request, Error: "no such bundle"}
				case request.Offset == 0:
					*fetches++
				case !interrupted:
					interrupted = true
					_ = l.conn.Close()
				}
				down.Bundles = append(down.Bundles, chunk)
			}
		}
	})
	return bundle.Hash(data), fetches
}

func TestShippedFilesAreFetchedOnceAndUnpackedOnce(t *testing.T) {
	t.Parallel()
	l, _ := startPair(t)
	hash, fetches := serveBundle(l, map[string][]byte{"dir/list": []byte("shipped\n")})
	a := shell(`echo more >>dir/list; cat dir/list`)
	a.Bundles = []string{hash}
	var down wire.Down
	for range 3 {
		a.Fence = l.fences.Add(1)
		a.Workspace = a.Fence
		down.Assign = append(down.Assign, a)
	}
	l.send(down)
	for _, each := range down.Assign {
		l.result(each.Fence)
	}
	if got := l.output(a); got != "shipped\nmore\nmore\n" {
		t.Errorf("got %q", got)
	}
	l.locked(func() {
		if *fetches != 1 {
			t.Errorf("fetched %d times", *fetches)
		}
	})
	a.Bundles = []string{bundle.Hash(nil)}
	if result := l.run(a); result.Outcome != spec.OutcomeFailed || !strings.Contains(result.Error, "no such bundle") {
		t.Errorf("a missing bundle: %+v", result)
	}
}

func TestLogsCanBeFollowedFromBeforeTheStartAndTailsAreSent(t *testing.T) {
	t.Parallel()
	l := newLeader(t)
	config := configFor(t.TempDir(), l.address)
	config.Slots = 1
	start(t, config)
	blocker := l.assign(shell(`sleep 600`))
	fence := l.assign(shell(`echo first; sleep 600`))
	if chunk := l.read(wire.LogRequest{Fence: fence}); chunk.Done {
		t.Error("the log of a queued attempt is done")
	}
	l.send(wire.Down{Kill: []uint64{blocker}})
	chunk := l.read(wire.LogRequest{Fence: fence, Wait: waitTimeout})
	if string(chunk.Data) != "first\n" || chunk.Done {
		t.Errorf("got %+v", chunk)
	}
	for range 2 {
		l.awaitUp("a tail", func(up wire.Up) bool { return len(up.Tails) == 1 && string(up.Tails[0].Data) == "first\n" })
		l.hangUp()
		l.locked(func() { l.ups = nil })
	}
	l.send(wire.Down{Kill: []uint64{fence}})
	if chunk = l.read(wire.LogRequest{Fence: fence, Offset: chunk.Next, Wait: waitTimeout}); !chunk.Done {
		t.Errorf("after the kill: %+v", chunk)
	}
}

func TestTheLeaderIsFoundPastDeadSilentAndFollowingServers(t *testing.T) {
	t.Parallel()
	l, follower := newLeader(t), newLeader(t)
	follower.locked(func() { follower.welcome = wire.Welcome{Later: "not the leader", Leader: l.address} })
	config := configFor("", "dead", "silent", follower.address)
	dial := config.Dial
	config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		switch address {
		case "dead":
			return nil, net.ErrClosed
		case "silent":
			near, _ := net.Pipe()
			return near, nil
		}
		return dial(ctx, address)
	}
	release := make(chan struct{})
	config.Executor = func(context.Context, worker.Attempt) wire.Result {
		<-release
		return wire.Result{Outcome: spec.OutcomeCompleted}
	}
	start(t, config)
	fence := l.assign(execution.Spec{})
	l.read(wire.LogRequest{})
	l.hangUp()
	l.await("a Hello with the attempt", func() bool { return slices.Equal(l.hellos[len(l.hellos)-1].Attempts, []uint64{fence}) })
	close(release)
	if result := l.result(fence); result.Outcome != spec.OutcomeCompleted {
		t.Errorf("got %+v", result)
	}
}

func TestARefusalEndsTheWorkerAndItsAttempts(t *testing.T) {
	t.Parallel()
	l, pids := newLeader(t), newPidFile(t)
	config, done := configFor(t.TempDir(), l.address), make(chan error, 1)
	go func() { done <- worker.Run(t.Context(), config) }()
	l.assign(shell(`echo $$ >"$PIDS"; exec sleep 600`, pids.env()))
	pid := pids.await(l, 1)[0]
	l.locked(func() { l.welcome = wire.Welcome{Refusal: "the name is taken"} })
	l.hangUp()
	if err := <-done; err == nil || !strings.Contains(err.Error(), "the name is taken") || exists(pid) {
		t.Errorf("got %v; the attempt lives: %t", err, exists(pid))
	}
}

func TestAnAttemptWhoseLogCannotBeWrittenFails(t *testing.T) {
	t.Parallel()
	l, dir := startPair(t)
	l.output(shell(`true`))
	if err := os.Remove(filepath.Join(dir, "attempt-logs")); err != nil {
		t.Fatalf("an attempt with no output left a log: %v", err)
	}
	result := l.run(shell(`echo last words; sleep 600`))
	if result.Outcome != spec.OutcomeFailed || !strings.HasPrefix(result.Error, "write log: ") || !strings.HasPrefix(string(result.Tail), "last words\n") {
		t.Errorf("got %+v", result)
	}
}
