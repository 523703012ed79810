package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// wantLog checks what a logs command says in text and in JSON. A log that is gone
// has no output and is not complete.
func (f *fleet) wantLog(target, output string, complete bool) {
	f.t.Helper()
	text := f.CLI("job", "logs", target)
	if text.Code != 0 || !strings.Contains(text.Stdout, output) || strings.Contains(text.Stderr, "is incomplete") == complete {
		f.t.Errorf("job logs %s: %+v", target, text)
	}
	var result map[string]any
	if f.JSON(&result, "job", "logs", target); result["output"] != text.Stdout || result["complete"] != complete {
		f.t.Errorf("job logs %s --json: %v", target, result)
	}
}

// background starts a command, and returns a function that waits for some output of it.
func (f *fleet) background(args ...string) (awaitOutput func(string), wait func() error) {
	f.t.Helper()
	out, err := os.Create(filepath.Join(f.t.TempDir(), "out"))
	if err != nil {
		f.t.Fatal(err)
	}
	defer out.Close()
	cmd := f.Command(args...)
	cmd.Stdout = out
	if err := cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	wait = sync.OnceValue(cmd.Wait)
	f.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = wait() })
	return func(want string) {
		f.t.Helper()
		testcluster.Eventually(f.t, fmt.Sprintf("titan %q to print %q", args, want), func() error {
			if got, _ := os.ReadFile(out.Name()); !strings.Contains(string(got), want) {
				return fmt.Errorf("it printed %q", got)
			}
			return nil
		})
	}, wait
}

func TestWorkerLogsSayWhatIsMissingInFormat1(t *testing.T) {
	f := startFleet(t, testcluster.Options{
		Workers: 1, Format1: true, ServerArgs: []string{"--worker-timeout", "1m"}, WorkerArgs: []string{"--max-log-bytes", "1KiB"},
	})
	f.submit("r", `jobs: [{id: loud, command: echo hello}, {id: quiet, command: "true"}, {id: long, command: seq 1000}]`)
	f.awaitRun("r", spec.RunCompleted)
	w1 := f.Workers[0]
	w1.Restart()
	f.settle("w1")
	f.wantLog("r/loud", "hello\n", true)
	f.wantLog("r/quiet", "", true)
	f.wantLog("r/long", "bytes dropped here", false)
	f.wantLog("r", "bytes dropped here", false)

	w1.Terminate()
	w1.Wipe()
	w1.Start()
	w1.WaitReady()
	f.wantLog("r/loud", "", false)
	f.submit("s", `jobs: [{id: quiet, command: "true"}]`)
	f.awaitRun("s", spec.RunCompleted)
	w1.Restart()
	f.settle("w1")
	f.wantLog("s/quiet", "", true)
	f.wantLog("r", "", false)
	for _, offset := range []int64{0, 3} {
		if chunk, err := f.api.Log(t.Context(), "r", "loud", client.LogQuery{Offset: offset}); err != nil || !chunk.Partial || !chunk.Done {
			t.Errorf("from offset %d the SDK reads %+v, %v", offset, chunk, err)
		}
	}
}

func TestWorkerLogsStreamAsJSON(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1})
	f.submit("r", `jobs: [{id: a, command: "echo early; hold end; echo late"}]`)
	awaitOutput, wait := f.background("job", "logs", "r/a", "--follow", "--json")
	awaitOutput(`"output": "early\n`)
	f.release("end")
	awaitOutput("{\n  \"output\": \"early\\nlate\\n\",\n  \"complete\": true\n}\n")
	if err := wait(); err != nil {
		t.Error(err)
	}
	if result := f.CLI("job", "logs", "absent/a", "--json"); result.Code != 1 || result.Stdout != "" {
		t.Errorf("a run that is not there: %+v", result)
	}
}

// playedWorker gives up its first replicas at once, as no real worker does
// quickly, and says that the last is ready once the channel is closed.
type playedWorker struct {
	restarts int
	ready    chan struct{}
	held     []uint64
}

// session returns when the connection fails, as it may on a busy machine.
func (w *playedWorker) session(ctx context.Context, address string) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer raw.Close()
	conn := wire.NewConn(raw)
	_, _ = raw.Write([]byte{wire.SessionByte})
	identity := wire.Identity{Name: "played", Instance: "i", Folder: "f", Boot: 1, Address: "127.0.0.2", Slots: 1}
	_ = conn.Send(wire.Hello{Versions: []int{wire.Version}, Worker: identity, Attempts: w.held})
	_ = conn.Receive(new(wire.Welcome)) // after any of these errors, the next Receive fails too
	var down wire.Down
	for ctx.Err() == nil && conn.Receive(&down) == nil {
		var up wire.Up
		for _, a := range down.Assign {
			if a.Attempt < w.restarts {
				up.Results = append(up.Results, wire.Result{Fence: a.Fence, Outcome: spec.OutcomeDrained})
			} else {
				w.held = []uint64{a.Fence}
			}
		}
		for _, fence := range down.Kill {
			up.Results = append(up.Results, wire.Result{Fence: fence, Outcome: spec.OutcomeCancelled})
		}
		for _, request := range down.ReadLogs {
			const text = "played\n"
			up.Logs = append(up.Logs, wire.LogChunk{ID: request.ID, Data: []byte(text[request.Offset:]), Next: int64(len(text))})
		}
		select {
		case <-w.ready:
			up.Ready = w.held
		default:
		}
		_ = conn.Send(up)
	}
}

func TestWorkerEachReplicaKeepsItsLogWhileItLives(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--keep", "1ms", "--worker-timeout", "1m"}})
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	f.submit("v1", fmt.Sprintf(`{name: shop, jobs: [{id: web, type: service, replicas: 2, port: %d, env: {PIPELINE_SERVICE: one},
  command: [sh, -c, 'echo "up $TITAN_ATTEMPT"; exec "$0"', %q]}]}`, f.FreePort(), self))
	f.awaitJob("v1", "web", "running:")
	played := playedWorker{restarts: 57, ready: make(chan struct{})}
	var playing sync.WaitGroup
	t.Cleanup(playing.Wait)
	playing.Go(func() {
		for t.Context().Err() == nil {
			played.session(t.Context(), fmt.Sprint("127.0.0.1:", f.Servers[0].Port+1))
		}
	})
	testcluster.Until(t, "the other replica to push the first out of the job's attempts", func() bool {
		job, err := f.api.Job(t.Context(), "v1", "web")
		return err == nil && job.Attempts[len(job.Attempts)-1].Number == 57
	})
	testcluster.Until(t, "the first replica's output", func() bool { return f.MustCLI("job", "logs", "v1/web", "--attempt", "1") == "up 1" })

	close(played.ready)
	testcluster.Until(t, "the run to be pruned", func() bool {
		_, err := f.api.Run(t.Context(), "v1")
		return client.Code(err) == spec.CodeNotFound
	})
	const both = "shop.web@0 | up 1\nshop.web@1 | played\n"
	f.wantLog("v1/web", both, true)
	if got := f.CLI("service", "logs", "shop.web"); got.Stdout != both {
		t.Errorf("service logs: %+v", got)
	}
	for args, want := range map[string]string{
		"shop.web --replica 2": "has no replica 2", "shop.web --replica 0 --attempt 2": "has no attempt 2", "absent": "has no service absent",
	} {
		if got := f.CLI(append([]string{"service", "logs"}, strings.Fields(args)...)...); got.Code != 1 || !strings.Contains(got.Stderr, want) {
			t.Errorf("service logs %s: %+v", args, got)
		}
	}

	awaitOutput, wait := f.background("service", "logs", "shop.web", "--replica", "0", "--follow")
	awaitOutput("up 1\n")
	f.MustCLI("service", "restart", "shop.web")
	awaitOutput("up 1\nup 2\n")
	if got := f.MustCLI("service", "logs", "shop.web", "--replica", "0", "--attempt", "1"); got != "up 1" {
		t.Errorf("the attempt before the restart printed %q", got)
	}
	f.MustCLI("service", "stop", "shop.web")
	if err := wait(); err != nil {
		t.Errorf("following a service that stops: %v", err)
	}
}
