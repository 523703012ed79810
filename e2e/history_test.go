package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// This file holds what the tests of history share.

var (
	archiveSoon  = []string{"--archive-after", "100ms"}
	archiveNever = []string{"--archive-after", "36500d"}
	collectSoon  = []string{"--collect-every", "500ms"}
)

// oneGate is a run that needs no worker, and stays open until somebody decides.
const oneGate = `jobs: [{id: gate, type: gate}]`

func (f *fleet) raw(n *testcluster.Node) rawCaller {
	return rawCaller{t: f.t, http: f.HTTPClient(), url: n.URL(), token: f.Token}
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// inTenant returns the fleet as the client of another tenant sees it.
func (f *fleet) inTenant(tenant string) *fleet {
	options := f.ClientOptions()
	options.Tenant = tenant
	other := *f
	other.api = f.NewClient(options)
	return &other
}

func (f *fleet) start(s spec.Start) {
	f.t.Helper()
	_, err := f.api.Start(f.t.Context(), s)
	f.check(err)
}

func (f *fleet) apply(name, workflow string) {
	f.t.Helper()
	_, err := f.api.ApplyWorkflow(f.t.Context(), name, spec.Submission{Source: workflow})
	f.check(err)
}

// serviceJob returns a service, web, that runs a shell command beside its server.
func (f *fleet) serviceJob(beside string) string {
	self, err := os.Executable()
	f.check(err)
	return fmt.Sprintf(`{id: web, type: service, port: %d, env: {PIPELINE_SERVICE: one}, command: '(%s) & exec %s'}`, f.FreePort(), beside, self)
}

// restartWith restarts the only server with flags that override its earlier ones.
func (f *fleet) restartWith(flags ...string) {
	f.t.Helper()
	server := f.Servers[0]
	server.Args = slices.Concat(server.Args, flags)
	server.Restart()
	server.WaitReady()
}

func (f *fleet) archived(kind string) int {
	f.t.Helper()
	return int(f.leaderMetric(fmt.Sprintf("titan_archived{kind=%q}", kind)))
}

// awaitArchived waits until the segments hold exactly so many runs, audit records or firings.
func (f *fleet) awaitArchived(kind string, count int) {
	f.t.Helper()
	testcluster.Eventually(f.t, fmt.Sprintf("%d archived of the kind %s", count, kind), func() error {
		if got := f.archived(kind); got != count {
			return fmt.Errorf("there are %d", got)
		}
		return nil
	})
}

// awaitAuditArchived waits until no audit record is left in memory.
func (f *fleet) awaitAuditArchived() {
	f.t.Helper()
	f.awaitArchived("audit", len(f.audit(client.AuditFilter{AllTenants: true})))
}

// awaitCollection returns once a file that lost its last use during the call has been collected.
func (f *fleet) awaitCollection() {
	f.t.Helper()
	run := client.NewRunID()
	f.submit(run, `jobs: [{id: make, command: printf $TITAN_RUN >out, artifacts: out}]`)
	f.awaitRun(run, spec.RunCompleted)
	f.awaitCopies(run, f.Servers[0])
	f.check(f.api.DeleteRun(f.t.Context(), run))
	testcluster.Until(f.t, "a collection", func() bool { return copyOf(f.Servers[0], run) == "" })
}

// everyPage reads a list in pages of a length, none of which may warn.
func everyPage[T any](f *fleet, length int, list func(context.Context, client.Paging) (spec.Page[T], error)) (items []T) {
	f.t.Helper()
	for paging := (client.Paging{Limit: length}); ; {
		page, err := list(f.t.Context(), paging)
		f.check(err)
		if page.Warning != "" || len(page.Items) > length || page.Next != "" && len(page.Items) < length {
			f.t.Fatalf("a page of %d has %d items, the cursor %q and the warning %q", length, len(page.Items), page.Next, page.Warning)
		}
		if items, paging.Cursor = append(items, page.Items...), page.Next; page.Next == "" {
			return items
		}
	}
}

func (f *fleet) audit(filter client.AuditFilter) []spec.AuditRecord {
	f.t.Helper()
	return everyPage(f, 1000, func(ctx context.Context, p client.Paging) (spec.Page[spec.AuditRecord], error) {
		return f.api.Audit(ctx, filter, p)
	})
}

// wantActions compares what a run's audit records say was done, oldest first.
func (f *fleet) wantActions(run string, want ...string) {
	f.t.Helper()
	var got []string
	for _, record := range slices.Backward(f.audit(client.AuditFilter{Run: run})) {
		got = append(got, record.Action)
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the audit trail of %s has %q, want %q", run, got, want)
	}
}

// wantFound compares the ids that a search finds, newest first, at once and in small pages.
func (f *fleet) wantFound(search client.RunSearch, want string) {
	f.t.Helper()
	for _, length := range []int{1000, 2} {
		var ids []string
		for _, run := range everyPage(f, length, func(ctx context.Context, p client.Paging) (spec.Page[spec.RunStatus], error) {
			return f.api.SearchRuns(ctx, search, p)
		}) {
			ids = append(ids, run.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			f.t.Errorf("in pages of %d, %+v finds %q, want %q", length, search, got, want)
		}
	}
}

// recordAnswers asks the leader for some paths, and returns the check that it still answers alike.
func (f *fleet) recordAnswers(paths ...string) (wantSame func(when string)) {
	f.t.Helper()
	ask := func() (answers []string) {
		api := f.raw(f.Leader())
		for _, path := range paths {
			a := api.do("GET "+path, "")
			answers = append(answers, fmt.Sprint(a.status, a.header["Titan-Done"], a.header["Titan-Partial"], a.header["Titan-Next-Offset"], a.body))
		}
		return answers
	}
	before := ask()
	for i, answer := range before {
		if !strings.HasPrefix(answer, "200") {
			f.t.Fatalf("GET %s got %s", paths[i], answer)
		}
	}
	return func(when string) {
		f.t.Helper()
		for i, now := range ask() {
			if now != before[i] {
				f.t.Errorf("%s, GET %s went from\n%.3000s\nto\n%.3000s", when, paths[i], before[i], now)
			}
		}
	}
}

// archiveSample leaves one more archived run in a cluster that has archiveSoon and a worker.
// It returns the checks that the run's records, and its stored files, are all still there.
func (f *fleet) archiveSample() (wantRecords, wantFiles func(when string)) {
	f.t.Helper()
	before := f.archived("runs")
	f.apply("sample", `jobs: [{id: make, command: printf sample | tee out, artifacts: out}]`)
	f.start(spec.Start{Workflow: "sample", ID: "sample-run", Labels: map[string]string{"kept": "yes"}})
	f.awaitRun("sample-run", spec.RunCompleted)
	f.awaitArchived("runs", before+1)
	f.awaitAuditArchived()
	wantRecords = f.recordAnswers("/v1/runs/sample-run", "/v1/runs?search=ample&label=kept=yes", "/v1/audit?run=sample-run", "/v1/workflows/sample/stats?"+always)
	return wantRecords, f.recordAnswers("/v1/runs/sample-run/jobs/make/log", "/v1/runs/sample-run/jobs/make/artifacts/content?path=out")
}

// always is a period for statistics that does not move with the clock.
const always = "since=2000-01-01T00:00:00Z"

// blobsWith returns the paths of a server's stored files that hold a text, compressed or not.
func (f *fleet) blobsWith(server *testcluster.Node, text string) []string {
	f.t.Helper()
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	f.check(err)
	defer decoder.Close()
	paths, _ := filepath.Glob(filepath.Join(server.DataDir, disk.FolderName, "*", "*-*"))
	return slices.DeleteFunc(paths, func(path string) bool {
		stored, _ := os.ReadFile(path) // it may have just been collected
		f.check(decoder.Reset(bytes.NewReader(stored)))
		plain, _ := io.ReadAll(decoder) // not all are compressed
		return !bytes.Contains(stored, []byte(text)) && !bytes.Contains(plain, []byte(text))
	})
}
