package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// This file is what `make freeze` runs here. It makes a folder of testdata/formats.

// formatRecorder fills a cluster. In its commands, files and paths, HALF stands for the half that it is at.
type formatRecorder struct {
	*fleet
	people company
	half   string
	keys   formatKeys
	// paths are those whose answers will not change with time.
	paths []string
}

func writeFormat(t *testing.T, format string) {
	dir, exists := formatDir(t, fsm.Format)
	if format != fmt.Sprint(fsm.Format) {
		t.Fatalf("this release writes format %d, not %s", fsm.Format, format)
	} else if exists {
		t.Fatalf("%s exists, and is never written again", dir)
	}
	c := startCompany(t, testcluster.Options{
		Workers: 1, Slots: 8, WorkerArgs: []string{"--resources", "license=2"},
		ServerArgs: slices.Concat(formatFlags, longWorkerTimeout, []string{"--oidc-session-ttl", "30d"}),
	})
	r := &formatRecorder{fleet: &fleet{Cluster: c.Cluster, t: t, api: c.Client()}, people: c}
	r.keys = formatKeys{DataKey: r.swapDataKey(nil), Halves: map[string]formatHalf{}}

	r.storeHalf(formatHalves[0])
	last := r.leaderMetric("titan_raft_applied_index")
	r.restartWith("--snapshot-entries", "1")
	testcluster.Until(t, "a snapshot", func() bool { return r.leaderMetric("titan_raft_snapshot_index") >= last })
	r.restartWith("--snapshot-entries", "100000")
	snapshot := r.leaderMetric("titan_raft_snapshot_index")
	r.storeHalf(formatHalves[1])
	if r.leaderMetric("titan_raft_snapshot_index") != snapshot {
		t.Fatal("a snapshot has taken the place of the log")
	}

	// From here on, logs can come from the store alone.
	r.Workers[0].Kill()
	files := map[string][]byte{"answers.json": r.indented(r.answers()), "keys.json": r.indented(r.keys), "contexts.json": r.contexts()}
	r.MustCLI("cluster", "backup", "titan.backup")
	r.Servers[0].Kill()
	var folder bytes.Buffer
	archive := zip.NewWriter(&folder)
	r.check(archive.AddFS(os.DirFS(r.Servers[0].DataDir)))
	r.check(archive.Close())
	saved, err := os.ReadFile(filepath.Join(r.Dir, "titan.backup"))
	r.check(err)
	files["data.zip"], files["titan.backup"] = folder.Bytes(), saved
	if t.Failed() {
		return
	}
	r.check(os.Mkdir(dir, 0o755))
	for name, data := range files {
		r.check(os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

func (r *formatRecorder) indented(value any) []byte {
	text, err := json.MarshalIndent(value, "", " ")
	r.check(err)
	return append(text, '\n')
}

// contexts returns a user's file of them, with words in the place of the server and the CA.
func (r *formatRecorder) contexts() []byte {
	r.withContexts("context", "add", "saved", "--server", r.URLs()[0], "--ca", filepath.Join(r.CredentialsDir, "ca.pem"),
		"--token", r.keys.Halves[r.half].Token, "--tenant", spec.DefaultTenant)
	text, err := os.ReadFile(filepath.Join(r.Dir, "contexts.json"))
	r.check(err)
	return []byte(strings.NewReplacer(strconv.Quote(r.URLs()[0]), `"SERVER"`, strconv.Quote(string(r.CA)), `"CA"`).Replace(string(text)))
}

func (r *formatRecorder) answers() map[string]any {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	r.read("kv", "kv?tenant=other", "secrets", "connections", "tokens", "jobs?dead=true", "grants", "sessions", "webhooks", "events/kept", "tenants",
		"audit?all_tenants=true&limit=1000&until="+now, "workflows/log-child/stats?"+always+"&until="+now)
	answers := map[string]any{}
	for _, path := range r.paths {
		if answers[path] = r.answerOf(path); answers[path] == "" {
			r.t.Errorf("the store has nothing for %s", path)
		}
	}
	// What a tenant uses changes as its runs go on, so only its settings are compared.
	for _, tenant := range answers["/v1/tenants"].(map[string]any)["items"].([]any) {
		maps.DeleteFunc(tenant.(map[string]any), func(name string, _ any) bool {
			return !strings.HasPrefix(name, "max_") && !slices.Contains([]string{"name", "weight", "require_secret_list"}, name)
		})
	}
	return answers
}

func (r *formatRecorder) own(text string) string { return strings.ReplaceAll(text, "HALF", r.half) }

func (r *formatRecorder) write(name, content string) { r.WriteFile(name, r.own(content)) }

func (r *formatRecorder) run(commands ...string) (output string) {
	for _, command := range commands {
		output = r.MustCLI(strings.Fields(r.own(command))...)
	}
	return output
}

func (r *formatRecorder) read(paths ...string) {
	for _, path := range paths {
		r.paths = append(r.paths, "/v1/"+r.own(path))
	}
}

// storeHalf leaves some ended runs and audit records in segments, and later ones in memory.
func (r *formatRecorder) storeHalf(half string) {
	r.half = half
	r.restartWith(archiveSoon...)
	r.storeHistory()
	r.awaitEndedArchived()
	r.awaitAuditArchived()
	r.restartWith(archiveNever...)
	r.storeFormat1()
	r.storeFormat2()
	// The worker's journal names a run from its first output until the state has its logs.
	// The metric of unstored bytes would not do, since it lags.
	testcluster.Until(r.t, "the logs to be stored", func() bool {
		journal, err := os.ReadFile(filepath.Join(r.Workers[0].DataDir, "attempt-logs.unstored"))
		r.check(err)
		return !bytes.Contains(journal, []byte(half+"-"))
	})
}

// cachedWorkflow has no artifacts, since a restore drops such results from the cache.
const cachedWorkflow = `jobs: [{id: main, command: echo from=HALF | tee -a "$TITAN_OUTPUT", cache: true}]`

// storeHistory ends the runs that are to be archived.
func (r *formatRecorder) storeHistory() {
	r.write("set/child.yaml", `
name: HALF-child
params: {ROWS: {type: int, min: 1, default: 1}}
triggers: [{event: HALF-pushed}]
outputs: {twice: double.twice}
jobs: [{id: double, command: 'echo twice=$((2*ROWS)) | tee -a "$TITAN_OUTPUT"'}]`)
	r.write("set/never.yaml", `{name: HALF-skipping, cron: "@daily", paused: true, skip: {dates: [2030-01-01], holidays: DE}, action: {start: {workflow: HALF-child}}}`)
	r.write("past/use.sh", `echo using; test "$(cat "$IN")" = made && test "$TITAN_ATTEMPT" -gt 1`)
	r.write("past/completed.yaml", `
params: {MODE: {choices: [fast, slow], default: fast}}
outputs: {twice: child.twice}
jobs:
  - {id: data, type: event, event: {name: HALF-ready, key: early}}
  - {id: make, command: mkdir -p tree/empty; printf made >tree/out; ln -s out tree/link; echo making, artifacts: tree, resources: {license: 1}, lease: 1m}
  - {id: cell, command: echo "$A$B", matrix: {A: [1, 2], B: [x, y]}, exclude: [{A: 2, B: y}], max_parallel: 2}
  - {id: slow, command: "true", if: params.MODE == "slow"}
  - {id: child, type: workflow, workflow: HALF-child, depends_on: [data, slow], when: none_failed, inputs: {ROWS: data.rows}}`)
	r.write("past/failed.yaml", `
jobs:
  - {id: make, command: printf made >out, artifacts: out}
  - {id: use, file: use.sh, depends_on: make, inputs: {IN: make/out}, retries: 1, retry_on: [75]}`)
	r.write("cached.yaml", cachedWorkflow)
	r.run("apply set --set HALF", `event send HALF-ready --key early --id first --data {"rows":3}`,
		"job submit past/completed.yaml --id HALF-completed --label half=HALF", "job submit past/failed.yaml --id HALF-failed --label half=HALF",
		"job submit cached.yaml --id HALF-cached", "job submit --id HALF-deleted --wait -- echo gone")
	r.awaitRun(r.half+"-completed", spec.RunCompleted)
	r.awaitRun(r.half+"-failed", spec.RunFailed)
	r.awaitRun(r.half+"-cached", spec.RunCompleted)
	var child spec.JobStatus
	r.JSON(&child, "job", "status", r.half+"-completed/child")
	r.read("runs/HALF-completed", "runs/HALF-completed/explanation", "runs/HALF-completed/artifacts?all=true",
		"runs/HALF-completed/jobs/make/artifacts/content?path=tree/out", "runs/HALF-completed/jobs/make/log?timestamps=true",
		"runs/HALF-completed/jobs/cell@2/log", "runs/"+child.ChildRun, "runs/HALF-failed", "runs/HALF-failed/jobs/use/log", "runs/HALF-cached",
		"runs?label=half=HALF", "runs?search=HALF-del", "workflows/HALF-child", "schedules/HALF-skipping")
}

// storeFormat2 stores what else the second format brought.
func (r *formatRecorder) storeFormat2() {
	r.write("listening.yaml", `
secrets: [HALF]
on_cancel: {command: "true"}
jobs:
  - {id: make, command: printf kept | tee out, artifacts: out}
  - {id: push, type: event, event: {name: HALF-pushed, key: late}}
  - {id: child, type: workflow, workflow: HALF-child, depends_on: push, params: {ROWS: 2}}
  - {id: use, command: test "$(cat "$IN") $TWICE" = "kept 4", depends_on: [make, child], inputs: {IN: make/out, TWICE: child.twice}, resources: {license: 1}}`)
	r.run("job submit listening.yaml --id HALF-listening", "job submit cached.yaml --id HALF-hit --wait", "run delete HALF-deleted",
		"tenant set HALF --weight 3 --max-running 4 --max-open-jobs 50 --max-priority 6 --max-stored 7MiB --max-state-bytes 8MiB --require-secret-list",
		"access grant HALF --role viewer --all-tenants", "access grant user:HALF --role operator --tenant HALF", "token create gone", "token revoke gone")
	r.awaitJob(r.half+"-listening", "make", "completed: completed")
	r.keys.Halves[r.half] = formatHalf{
		Token:   r.run("token create HALF --role operator"),
		Session: r.people.signIn(r.half, r.half),
		Webhook: r.people.createWebhook(r.half, "--event", r.half+"-pushed", "--key-field", "ref", "--unique-bodies").Secret,
	}

	worker := r.NewWorker("--exclusive", "--tags", "nothing")
	worker.Name = r.half + "-cordoned"
	worker.Start()
	testcluster.Until(r.t, "a cordon", func() bool { return r.CLI("worker", "cordon", worker.Name).Code == 0 })
	r.run("worker revoke HALF-cordoned")
	worker.Terminate()
	r.read("runs/HALF-hit", "runs/HALF-listening/jobs/make", "runs/HALF-listening/jobs/make/log", "runs/HALF-listening/jobs/make/artifacts/content?path=out")
}

// storeFormat1 stores something of every kind that the first format has.
func (r *formatRecorder) storeFormat1() {
	r.write("flow/check.sh", `test "$WORD" = sesame && test "$ROWS" = 3`)
	r.write("flow/ended.yaml", `
concurrency: {key: HALF}
on_failure: {command: echo cleaning up}
jobs:
  - {id: list, command: 'echo ''items=["a","b"]'' >>"$TITAN_OUTPUT"', priority: 5}
  - {id: item, command: 'echo "size=$TITAN_INDEX" >>"$TITAN_OUTPUT"', depends_on: list, each: list.items, concurrency: {key: db, limit: 1}}
  - {id: gate, type: gate, message: "go on?", depends_on: item}
  - {id: broken, command: echo last words; exit 3, depends_on: gate, retries: 1, backoff: 10ms}
  - {id: skipped, command: "true", depends_on: broken}
  - {id: undo, command: [sleep, "60"], depends_on: broken, when: failure, timeout: 100ms, allow_failure: true}`)
	r.write("flow/open.yaml", `
jobs:
  - {id: count, command: echo rows=3 >>"$TITAN_OUTPUT"}
  - {id: check, file: check.sh, depends_on: count, requirement: later, inputs: {ROWS: count.rows}, secrets: {WORD: HALF}}
  - {id: last, command: "true", depends_on: check, delay: 10ms, affinity: true}`)
	r.write("flow/named.yaml", `
name: HALF
params: {DAY: today}
env: {WORD: sesame, ROWS: "3"}
jobs: [{id: main, file: check.sh}]`)
	r.write("flow/waiting.yaml", `
deadline: 3650d
jobs:
  - {id: gate, type: gate, timeout: 3650d}
  - {id: delayed, command: "true", delay: 3650d}
  - {id: HALF-service, type: service, command: "true", port: 8080, requirement: absent}`)
	r.write("paused.yaml", `{name: HALF, cron: "30 2 * * *", timezone: Europe/Berlin, overlap: queue, action: {start: {workflow: HALF}}}`)
	r.write("live.yaml", `{name: HALF-live, cron: "@yearly", missed: skip, jitter: 1m, action: {start: {workflow: HALF}}}`)

	r.run("secret set HALF sesame", "kv put HALF first", "kv put HALF second", "kv put gone x", "kv delete gone", "kv put HALF x --tenant other",
		"connection set HALF --url https://reports.example.com",
		"workflow apply flow/named.yaml", "schedule apply paused.yaml", "schedule apply live.yaml", "schedule pause HALF",
		"schedule backfill HALF --from 2025-01-01T00:00:00Z --to 2025-01-03T00:00:00Z",
		"job submit flow/ended.yaml --id HALF-ended", "job submit flow/open.yaml --id HALF-open", "job submit flow/waiting.yaml --id HALF-waiting",
		"job submit --id HALF-cancelled --requirement absent -- true", "run cancel HALF-cancelled")
	r.submit(r.half+"-running", `jobs: [{id: main, command: test $TITAN_ATTEMPT -gt 1 || sleep 600}]`)
	r.awaitJob(r.half+"-running", "main", "running:")
	r.awaitJob(r.half+"-open", "count", "completed: completed")
	r.awaitJob(r.half+"-ended", "gate", "approval:")
	r.run("job approve HALF-ended/gate --comment checked")
	r.awaitRun(r.half+"-ended", spec.RunFailed)
	for _, fired := range []string{"@1735695000", "@1735781400"} {
		r.awaitRun(r.half+fired, spec.RunCompleted)
	}
	r.read("runs/HALF-ended", "runs/HALF-cancelled", "runs/HALF@1735695000", "runs/HALF-open/jobs/count", "runs/HALF-ended/jobs/broken/log",
		"workflows/HALF", "schedules/HALF", "schedules/HALF/firings")
}
