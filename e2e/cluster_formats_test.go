package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

const formatsDir = "testdata/formats"

// releasedFormats counts those that have a fixture. A format may change until it is
// released, and gets its fixture then.
const releasedFormats = 1

// The stored state has two halves of the same shape: one in the folder's snapshot,
// and one in the log after it.
var formatHalves = []string{"snapshot", "log"}

// formatFlags keep the stored runs however old they have become.
var formatFlags = []string{"--keep", "36500d", "--keep-failed", "36500d"}

func TestClusterOpensEveryStoredFormat(t *testing.T) {
	if format := os.Getenv("TITAN_TEST_WRITE_FORMAT"); format != "" {
		writeFormat(t, filepath.Join(formatsDir, format))
		return
	}
	t.Parallel()
	for format := 1; format <= releasedFormats; format++ {
		stored, err := filepath.Abs(filepath.Join(formatsDir, fmt.Sprint(format)))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(fmt.Sprint("folder ", format), func(t *testing.T) {
			checkFormat(t, stored, format, func(c *testcluster.Cluster) error {
				archive, err := zip.OpenReader(filepath.Join(stored, "data.zip"))
				if err != nil {
					return err
				}
				defer archive.Close()
				return os.CopyFS(c.Servers[0].DataDir, archive)
			})
		})
		t.Run(fmt.Sprint("backup ", format), func(t *testing.T) {
			checkFormat(t, stored, format, func(c *testcluster.Cluster) error {
				c.MustCLI("cluster", "restore", filepath.Join(stored, "titan.backup"), "--data-dir", c.Servers[0].DataDir)
				return nil
			})
		})
	}
}

// checkFormat opens what was stored, upgrades it, and takes it through a restart and a backup.
func checkFormat(t *testing.T, stored string, format int, fill func(*testcluster.Cluster) error) {
	t.Parallel()
	c := testcluster.New(t, testcluster.Options{ServerArgs: slices.Concat([]string{"--worker-timeout", "3s"}, formatFlags, archiveSoon)})
	var answers map[string]any
	recorded, err := os.ReadFile(filepath.Join(stored, "answers.json"))
	if err := errors.Join(err, json.Unmarshal(recorded, &answers), fill(c)); err != nil || len(answers) == 0 {
		t.Fatalf("read %s: %v", stored, err)
	}
	f, server := &fleet{Cluster: c, t: t, api: c.Client()}, c.Servers[0]
	restart := func(when string, format int) {
		t.Helper()
		server.Restart()
		server.WaitReady()
		f.wantFormat(format)
		for path, want := range answers {
			if err := includes(answerOf(c, t, path), want); err != nil {
				t.Errorf("GET %s %s: %v", path, when, err)
			}
		}
	}
	restart("as it was stored", format)
	f.wantUpgrade(spec.FormatUpgrade{From: format, To: fsm.Format})
	// Each half has a run that failed, one that was cancelled, and two of a backfill.
	f.awaitArchived("runs", 4*len(formatHalves))
	f.raw(server).do("GET /v1/audit", "").want(200, `"action":"cluster.upgrade"`)
	restart("after an upgrade", fsm.Format)
	c.MustCLI("cluster", "backup", "upgraded.backup")
	server.Wipe()
	c.MustCLI("cluster", "restore", "upgraded.backup", "--data-dir", server.DataDir)
	restart("after a restore", fsm.Format)

	// The open runs go on, with the files, outputs and secret that were stored.
	worker := c.NewWorker("--tags", "later")
	worker.Name = "later"
	worker.Start()
	for _, half := range formatHalves {
		f.awaitRun(half+"-open", spec.RunCompleted)
		f.awaitJob(half+"-running", "main", "completed: lost completed")
		f.awaitRun(c.MustCLI("workflow", "start", half, "--param", "DAY=again"), spec.RunCompleted)
	}
}

func answerOf(c *testcluster.Cluster, t *testing.T, path string) (answer any) {
	t.Helper()
	testcluster.Eventually(t, "an answer to "+path, func() error { return c.Servers[0].Get(path, &answer) })
	return answer
}

// includes compares JSON, and lets got have further fields.
func includes(got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if err := includes(fields[name], value); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Errorf("got %d items, want %d", len(items), len(want))
		}
		for i := range want {
			if err := includes(items[i], want[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
	default:
		if got != want {
			return fmt.Errorf("got %v, want %v", got, want)
		}
	}
	return nil
}

// writeFormat is the generator of a folder in testdata/formats.
func writeFormat(t *testing.T, stored string) {
	if err := os.Mkdir(stored, 0o755); err != nil {
		t.Fatal(err)
	}
	c := testcluster.Start(t, testcluster.Options{Workers: 1, Slots: 8, ServerArgs: append(formatFlags, longWorkerTimeout...)})
	f, server := &fleet{Cluster: c, t: t, api: c.Client()}, c.Servers[0]
	paths := populate(f, formatHalves[0])
	server.Args = []string{"--snapshot-entries", "1"}
	server.Restart()
	testcluster.Until(t, "a snapshot", func() bool {
		text, err := f.api.Metrics(t.Context(), server.Address())
		return err == nil && !strings.Contains(text, "titan_raft_snapshot_index 0\n")
	})
	server.Args = nil
	server.Restart()
	paths = append(paths, populate(f, formatHalves[1])...)

	answers := map[string]any{}
	for _, path := range append(paths, "/v1/kv", "/v1/kv?tenant=other", "/v1/secrets", "/v1/connections", "/v1/tokens", "/v1/jobs?dead=true") {
		answers[path] = answerOf(c, t, path)
	}
	c.MustCLI("cluster", "backup", "titan.backup")
	server.Kill()

	var folder bytes.Buffer
	archive := zip.NewWriter(&folder)
	recorded, err := json.MarshalIndent(answers, "", " ")
	backup, unread := os.ReadFile(filepath.Join(c.Dir, "titan.backup"))
	err = errors.Join(err, unread, archive.AddFS(os.DirFS(server.DataDir)), archive.Close())
	for name, data := range map[string][]byte{"data.zip": folder.Bytes(), "titan.backup": backup, "answers.json": append(recorded, '\n')} {
		err = errors.Join(err, os.WriteFile(filepath.Join(stored, name), data, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// populate stores something of every kind, and returns the paths whose answers
// will not change with time.
func populate(f *fleet, half string) (paths []string) {
	run := func(commands ...string) {
		for _, command := range commands {
			f.MustCLI(strings.Fields(strings.ReplaceAll(command, "HALF", half))...)
		}
	}
	write := func(name, content string) { f.WriteFile(name, strings.ReplaceAll(content, "HALF", half)) }
	write("flow/check.sh", `test "$WORD" = sesame && test "$ROWS" = 3`)
	write("flow/ended.yaml", `
concurrency: {key: HALF}
on_failure: {command: echo cleaning up}
jobs:
  - {id: list, command: 'echo ''items=["a","b"]'' >>"$TITAN_OUTPUT"', priority: 5}
  - {id: item, command: 'echo "size=$TITAN_INDEX" >>"$TITAN_OUTPUT"', depends_on: list, each: list.items, concurrency: {key: db, limit: 1}}
  - {id: gate, type: gate, message: "go on?", depends_on: item}
  - {id: broken, command: echo last words; exit 3, depends_on: gate, retries: 1, backoff: 10ms}
  - {id: skipped, command: "true", depends_on: broken}
  - {id: undo, command: [sleep, "60"], depends_on: broken, when: failure, timeout: 100ms, allow_failure: true}`)
	write("flow/open.yaml", `
jobs:
  - {id: count, command: echo rows=3 >>"$TITAN_OUTPUT"}
  - {id: check, file: check.sh, depends_on: count, requirement: later, inputs: {ROWS: count.rows}, secrets: {WORD: HALF}}
  - {id: last, command: "true", depends_on: check, delay: 10ms, affinity: true}`)
	write("flow/named.yaml", `
name: HALF
params: {DAY: today}
env: {WORD: sesame, ROWS: "3"}
jobs: [{id: main, file: check.sh}]`)
	write("flow/waiting.yaml", `
deadline: 3650d
jobs:
  - {id: gate, type: gate, timeout: 3650d}
  - {id: delayed, command: "true", delay: 3650d}
  - {id: HALF-service, type: service, command: "true", port: 8080, requirement: absent}`)
	write("paused.yaml", `{name: HALF, cron: "30 2 * * *", timezone: Europe/Berlin, overlap: queue, action: {start: {workflow: HALF}}}`)
	write("live.yaml", `{name: HALF-live, cron: "@yearly", missed: skip, jitter: 1m, action: {start: {workflow: HALF}}}`)

	// Tokens need credentials. All else is stored without, so that no key has to be kept.
	server, keys := f.Servers[0], "keys-"+half
	run("cluster init " + keys)
	server.Credentials = filepath.Join(keys, "server.pem")
	server.Restart()
	secure := fmt.Sprintf(" --server https://%s --ca %s/ca.pem --token-file %[2]s/admin.token", server.Address(), keys)
	run("token create HALF --role operator"+secure, "token create gone"+secure, "token revoke gone"+secure)
	server.Credentials = ""
	server.Restart()

	run("secret set HALF sesame", "kv put HALF first", "kv put HALF second", "kv put gone x", "kv delete gone", "kv put HALF x --tenant other",
		"connection set HALF --url https://reports.example.com",
		"workflow apply flow/named.yaml", "schedule apply paused.yaml", "schedule apply live.yaml", "schedule pause HALF",
		"schedule backfill HALF --from 2025-01-01T00:00:00Z --to 2025-01-03T00:00:00Z",
		"job submit flow/ended.yaml --id HALF-ended", "job submit flow/open.yaml --id HALF-open", "job submit flow/waiting.yaml --id HALF-waiting",
		"job submit --id HALF-cancelled --requirement absent -- true", "run cancel HALF-cancelled")
	f.submit(half+"-running", `jobs: [{id: main, command: test $TITAN_ATTEMPT -gt 1 || sleep 600}]`)
	f.awaitJob(half+"-running", "main", "running:")
	f.awaitJob(half+"-open", "count", "completed: completed")
	f.awaitJob(half+"-ended", "gate", "approval:")
	run("job approve HALF-ended/gate --comment checked")
	f.awaitRun(half+"-ended", spec.RunFailed)
	for _, fired := range []string{"@1735695000", "@1735781400"} {
		f.awaitRun(half+fired, spec.RunCompleted)
	}
	for _, path := range []string{
		"runs/HALF-ended", "runs/HALF-cancelled", "runs/HALF@1735695000", "runs/HALF-open/jobs/count",
		"workflows/HALF", "schedules/HALF", "schedules/HALF/firings",
	} {
		paths = append(paths, "/v1/"+strings.ReplaceAll(path, "HALF", half))
	}
	return paths
}
