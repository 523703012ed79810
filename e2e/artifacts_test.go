package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/blobtest"
	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// blobsOf lists the copies, on all servers, of what an attempt stored.
func (p *pipeline) blobsOf(attempt spec.Attempt) (paths []string) {
	for _, server := range p.Servers {
		found, _ := filepath.Glob(filepath.Join(server.DataDir, disk.FolderName, "*", blob.AttemptOwner(attempt.Fence).String()+"-*"))
		paths = append(paths, found...)
	}
	return paths
}

func (p *pipeline) awaitCollected(attempt spec.Attempt) {
	p.t.Helper()
	testcluster.Until(p.t, fmt.Sprint("the files of fence ", attempt.Fence, " to be collected"), func() bool { return len(p.blobsOf(attempt)) == 0 })
}

// wantShell runs a script in the cluster's folder, and compares the words that it prints.
func (p *pipeline) wantShell(script, want string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, append(os.Environ(), append(p.ClientEnv(), "LC_ALL=C", "titan="+testcluster.Binary(p.t))...)
	out, err := cmd.CombinedOutput()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != want {
		p.t.Errorf("%s: %v\n got %s\nwant %s", script, err, got, want)
	}
}

func (p *pipeline) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// onFirstWrite calls do before it passes anything on.
type onFirstWrite struct {
	io.Writer
	do func()
}

func (w *onFirstWrite) Write(data []byte) (int, error) {
	if do := w.do; do != nil {
		w.do = nil
		do()
	}
	return w.Writer.Write(data)
}

func TestArtifactsOutliveTheirWorkerAndTheLeader(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 2, Secure: true, Bulk: true})
	// More than the sockets hold, so that a download is still under way when its server dies.
	big := blobtest.Bytes(1, 2*blob.ChunkBytes+1)
	p.submit("r", fmt.Sprintf(`env: {BIG: %q}
jobs:
  - id: make
    requirement: "host:w1"
    artifacts: [big, "out/**", "*.html", "none/*"]
    command: |
      cat "$BIG" >big; mkdir -p out/empty; echo one >out/a; ln -s a out/link; echo '<script>' >'x "é".html'
      printf '#!/bin/sh\necho ran' >out/run; chmod +x out/run
  - {id: map, each: {range: 11}, requirement: "host:w1", command: 'echo $TITAN_ITEM >>n', artifacts: n}
  - {id: ask, type: gate, depends_on: [make, map]}
  - id: spoil
    depends_on: ask
    inputs: {COPY: make/big, OUT: make/out, ALL: map/}
    command: |
      cmp "$COPY" "$BIG" && note got $(ls "$OUT") $(cat "$OUT/link") $("$OUT/run") $(cat "$ALL/2/n" "$ALL/10/n")
      note at "$COPY"; echo spoilt >"$COPY"
  - {id: again, depends_on: spoil, inputs: {COPY: make/big}, command: 'cmp "$COPY" "$BIG" && note own $(titan artifact get r/make out/a -o -)'}
`, p.WriteFile("source", string(big))))
	p.awaitJob("r", "ask", spec.JobApproval)
	testcluster.Until(t, "the items' own workspaces to go", func() bool {
		left, _ := filepath.Glob(p.Workers[0].DataDir + "/workspaces/*/n")
		return len(left) == 0
	})
	p.Workers[0].Wipe()

	var got bytes.Buffer
	leader := p.Leader()
	options := p.ClientOptions()
	options.Servers = append([]string{leader.URL()}, options.Servers...)
	p.check(p.NewClient(options).ReadArtifact(t.Context(), "r", "make", "big", &onFirstWrite{&got, leader.Kill}))
	if !bytes.Equal(got.Bytes(), big) {
		t.Errorf("a download through a failover has %d bytes, or the wrong ones", got.Len())
	}
	p.MustCLI("job", "approve", "r/ask")
	p.awaitRun("r", spec.RunCompleted)
	p.wantNoted("got ", "a empty link run one ran 2 10")
	p.wantNoted("own ", "one")
	if _, err := os.Lstat(p.noted("at ")[0]); !os.IsNotExist(err) {
		t.Errorf("an input is still there after its attempt: %v", err)
	}

	var files []spec.Artifact
	p.JSON(&files, "artifact", "list", "r/make")
	sum := fmt.Sprintf("%x", sha256.Sum256(big))
	if len(files) != 4 || files[0] != (spec.Artifact{Job: "make", Path: "big", Size: int64(len(big)), SHA256: sum, Type: spec.ArtifactFile}) {
		t.Errorf("the list is %+v", files)
	}
	whole, err := p.sdk.Artifacts(t.Context(), "r", client.ArtifactFilter{All: true}, client.Paging{Limit: 1000})
	p.check(err)
	var paged []spec.Artifact
	for paging := (client.Paging{Limit: 4}); len(paged) == 0 || paging.Cursor != ""; {
		page, err := p.sdk.Artifacts(t.Context(), "r", client.ArtifactFilter{All: true}, paging)
		p.check(err)
		paged, paging.Cursor = append(paged, page.Items...), page.Next
	}
	if fmt.Sprint(paged) != fmt.Sprint(whole.Items) || len(paged) != 17 {
		t.Errorf("by pages the list is\n%v\nand at once\n%v", paged, whole.Items)
	}
	p.wantShell(`$titan job status r/make | grep Artifacts
		mkdir -p all/out; echo mine >all/out/mine; echo old >all/out/a
		$titan artifact get r/make -o all; cmp all/big source; ls -AF all/out; cat all/out/a
		$titan artifact get r/make out/link >/dev/null; cat link; $titan artifact get r/make out -o - | tar tf -
		$titan artifact get r/map -o items >/dev/null; cat items/10/n items/2/n`,
		"Artifacts: 4 files, 16.0 MiB saved 4 files (16.0 MiB) to all a empty/ link@ mine run* one one a empty/ link run 10 2")
	p.wantRefusal(1, []string{"artifact", "get", "r/make", "nope"}, `no artifact "nope"`)

	const content = "GET /v1/runs/r/jobs/make/artifacts/content?path="
	follower := p.raw(p.Followers()[0])
	page := follower.do(content+"x+%22%C3%A9%22.html", "").want(200, "<script>")
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'",
		"Content-Disposition": "attachment; filename*=utf-8''x%20%22%C3%A9%22.html",
	} {
		if got := page.header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	across := fmt.Sprintf("bytes=%d-%d", blob.ChunkBytes-2, blob.ChunkBytes+1)
	follower.do(content+"big", "", "Range", across).want(http.StatusPartialContent, string(big[blob.ChunkBytes-2:][:4]))
	follower.do(content+"big", "", "If-None-Match", `"`+sum+`"`).want(http.StatusNotModified)
	follower.do(content+"big", "", "If-Match", `"other"`).want(http.StatusPreconditionFailed)
	follower.do(content+"out", "").want(400, "is a folder")
	follower.as(p.newToken("red", spec.RoleViewer, "red", 0)).do(content+"big", "").want(404, "has no run r")

	// With one chunk gone from every server, a download says so and leaves nothing.
	for _, path := range p.blobsOf(p.job("r", "make").Attempts[0]) {
		if strings.HasSuffix(path, blob.Sum(big[blob.ChunkBytes:][:blob.ChunkBytes]).String()) {
			p.check(os.Remove(path))
		}
	}
	leader.Start()
	leader.WaitReady()
	p.wantRefusal(1, []string{"artifact", "get", "r/make", "big", "-o", "all/big"}, "missing or damaged")
	p.wantShell(`cmp all/big source; ls -A all`, `big out x "é".html`)
}

func TestBadArtifactsFailTheirJobAndNothingElse(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1, ServerArgs: []string{"--max-artifact-bytes", "1MiB"}})
	p.submit("r", `jobs:
  - {id: missing, command: "echo kept >here", artifacts: [here, absent.csv]}
  - {id: fifo, command: "mkfifo pipe", artifacts: pipe}
  - {id: link, command: "ln -s /etc/passwd link", artifacts: link}
  - {id: large, command: "head -c 1048577 /dev/zero >large", artifacts: large}
  - {id: fails, command: "echo dump >core; exit 3", artifacts: [core, report]}
  - {id: slow, command: "sleep 600", depends_on: many, timeout: 2s, artifacts: d/1}
  - {id: many, command: "mkdir d; for i in $(seq 20); do echo $i >d/$i; done", artifacts: d}
  - {id: lacks, command: "true", depends_on: many, inputs: {IN: many/d/21}}
  - {id: after, when: failure, depends_on: [missing, fails, slow], inputs: {A: missing/here, B: fails/core, C: slow/d/1}, command: 'note after $(cat "$A" "$B" "$C")'}
on_failure: {inputs: {A: fails/core, B: fails/report}, command: 'note handler $(cat "$A"; test -e "$B" || echo none)'}`)
	p.awaitRun("r", spec.RunFailed)
	for id, cause := range map[string]string{
		"missing": `"absent.csv" is missing`, "fifo": `"pipe" is a FIFO`, "link": `link to "/etc/passwd"`, "large": "the limit is 1048576",
		"fails": "exit code 3", "slow": "timed out", "lacks": `input IN: job many has no artifact "d/21"`,
	} {
		p.wantReason(p.awaitJob("r", id, spec.JobFailed), cause)
	}
	p.wantNoted("after ", "kept dump 1")
	p.wantNoted("handler ", "dump none")
	p.wantShell(`$titan job logs r/fails | cut -d : -f 1,2`, `titan: the artifact "report" is missing`)
	p.raw(p.Servers[0]).do("GET /metrics", "").want(200, "titan_artifact_files_total 23\n")
}

func TestOnlyArtifactsThatNothingRefersToAreCollected(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 2, ServerArgs: []string{"--collect-every", "500ms", "--worker-timeout", "3s"}})
	const same = `jobs: [{id: a, command: "echo same >f", artifacts: f}]`
	p.submit("pruned", same)
	p.submit("kept", same)
	p.awaitRun("pruned", spec.RunCompleted)
	p.awaitRun("kept", spec.RunCompleted)
	pruned := p.job("pruned", "a").Attempts[0]
	p.MustCLI("run", "delete", "pruned")
	p.awaitCollected(pruned)
	p.wantShell(`$titan artifact get kept/a f -o -`, "same")

	p.submit("r", `jobs:
  - {id: a, command: 'hold $TITAN_ATTEMPT; echo $TITAN_ATTEMPT >f; note wrote $TITAN_ATTEMPT', artifacts: f}
  - {id: ask, type: gate, depends_on: a}
  - {id: b, depends_on: ask, inputs: {F: a/f}, command: 'note read $(cat "$F")'}`)
	p.awaitNote("hold 1")
	frozen := p.Node(p.job("r", "a").Attempts[0].Worker)
	frozen.Pause()
	p.release("1")
	p.release("2")
	p.awaitNote("wrote 1")
	p.awaitJob("r", "ask", spec.JobApproval)
	frozen.Resume()
	frozen.WaitReady()
	p.MustCLI("job", "approve", "r/ask", "--wait")
	p.wantNoted("read ", "2")
	attempts := p.job("r", "a").Attempts
	p.awaitCollected(attempts[0])

	p.release("3")
	p.MustCLI("job", "retry", "r/a")
	p.awaitJob("r", "ask", spec.JobApproval)
	p.awaitCollected(attempts[1])
	p.wantShell(`$titan artifact get r/a f -o -; $titan artifact get kept/a f -o -`, "3 same")
}

func TestAnUploadWaitsForTheStoreAndSaysWhy(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	// With something else in the place of its folder, the server can store nothing.
	blobs := filepath.Join(p.Servers[0].DataDir, disk.FolderName)
	p.check(os.RemoveAll(blobs))
	p.check(syscall.Mkfifo(blobs, 0o600))
	p.submit("r", `jobs:
  - {id: waits, command: "echo a >a", artifacts: a, timeout: 5s}
  - {id: cancelled, command: "echo b >b", artifacts: b}
  - {id: clock, command: "sleep 600", timeout: 5s, allow_failure: true}`)
	for _, id := range []string{"waits", "cancelled"} {
		testcluster.Until(t, id+" to say why it waits", func() bool {
			return strings.HasPrefix(p.job("r", id).Reason, "storing its artifacts, and waiting for the store: ")
		})
	}
	p.MustCLI("job", "cancel", "r/cancelled")
	p.awaitJob("r", "cancelled", spec.JobCancelled)
	p.awaitJob("r", "clock", spec.JobFailed)
	p.check(os.Remove(blobs))
	if job := p.awaitJob("r", "waits", spec.JobCompleted); len(job.Attempts) != 1 || job.Artifacts.Files != 1 {
		t.Errorf("the job that waited is %+v", job)
	}
}
