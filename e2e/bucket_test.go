package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/history"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/internal/testminio"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// handOver makes a file of so many bytes, and checks it in another job once its gate is approved.
func handOver(bytes int) string {
	return fmt.Sprintf(`
jobs:
  - {id: make, command: "yes $TITAN_RUN | head -c %[1]d >data", artifacts: [data]}
  - {id: gate, depends_on: make, type: gate}
  - {id: read, depends_on: [make, gate], inputs: {DATA: make/data}, command: 'yes $TITAN_RUN | head -c %[1]d | cmp - "$DATA"'}`, bytes)
}

func (f *fleet) wantHandedOver(run string, bytes int) {
	f.t.Helper()
	var got strings.Builder
	err := f.api.ReadArtifact(f.t.Context(), run, "make", "data", &got)
	if err != nil || got.String() != strings.Repeat(run+"\n", bytes)[:bytes] {
		f.t.Fatalf("the file of %s reads as %d bytes: %v", run, got.Len(), err)
	}
}

func (f *fleet) awaitWaitingFor(run, job, reason string) {
	f.t.Helper()
	testcluster.Eventually(f.t, run+"/"+job+" to say "+reason, func() error {
		status, err := f.api.Job(f.t.Context(), run, job)
		if err == nil && !strings.Contains(status.Reason, reason) {
			err = fmt.Errorf("it is %s: %s", status.State, status.Reason)
		}
		return err
	})
}

func (f *fleet) awaitLocation(what string, holds func(spec.StoreStatus) bool) {
	f.t.Helper()
	testcluster.Eventually(f.t, what, func() error {
		status, err := f.api.StoreStatus(f.t.Context())
		if err == nil && !holds(status) {
			err = fmt.Errorf("the store is %+v", status)
		}
		return err
	})
}

func TestFilesMoveToABucketAndBack(t *testing.T) {
	const large = blob.ChunkBytes + 100
	f := newFleet(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true, ServerArgs: slices.Concat([]string{"--collect-every", "1s"}, longWorkerTimeout, archiveSoon)})
	minio := testminio.Start(t)
	f.StartAll()
	wantRecords, wantFiles := f.archiveSample()
	f.submit("old", handOver(large))
	f.awaitJob("old", "gate", "approval:")

	use := func(secret string, flags ...string) []string {
		keys := f.WriteFile("keys.ini", "[default]\naws_access_key_id = "+testminio.AccessKey+"\naws_secret_access_key = "+secret+"\n")
		return append([]string{"store", "use", "s3://titan/prod", "--endpoint", minio.URL, "--region", testminio.Region, "--credentials-file", keys}, flags...)
	}
	f.wantFailure(2, []string{"store", "use", "titan/prod", "--endpoint", minio.URL}, "s3://BUCKET/PREFIX or disks")
	f.wantFailure(2, use(""), "lacks aws_access_key_id or aws_secret_access_key")
	f.wantFailure(2, use("wrong"), "SignatureDoesNotMatch", "nothing was changed")
	f.wantText(f.MustCLI("store", "status"), "the servers' disks")

	// The bucket passes the trial, and then takes no file until the leader has changed.
	minio.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.Path, "/blobs/") && !strings.Contains(r.URL.Path, "/blobs/0-0-") && testminio.Unavailable(w, r)
	})
	f.wantText(f.MustCLI(use(testminio.SecretKey)...), "new files go to s3://titan/prod")
	f.submit("new", handOver(100))
	f.awaitWaitingFor("new", "make", "the bucket answers 503")
	f.runOne("meanwhile")
	f.wantHandedOver("old", large)
	f.wantText(f.MustCLI("store", "status"), "s3://titan/prod", "from the servers' disks", "the bucket answers 503")
	minio.Intercept(testminio.Down)
	f.KillLeader().Start()
	f.awaitLocation("the next leader to try", func(s spec.StoreStatus) bool { return strings.Contains(s.Problem, "the bucket does not answer") })
	minio.Intercept(nil)
	f.awaitJob("new", "make", "completed: completed")
	f.awaitLocation("the disks to be freed", func(s spec.StoreStatus) bool {
		return s.Move == nil && s.Problem == "" && len(s.Servers) == 3 &&
			s.Servers[0].Blobs+s.Servers[1].Blobs+s.Servers[2].Blobs == 0 && s.Servers[0].Error+s.Servers[1].Error+s.Servers[2].Error == ""
	})

	// The next leader builds its index from the bucket.
	for _, server := range f.Servers {
		f.check(os.RemoveAll(filepath.Join(server.DataDir, history.FolderName)))
	}
	wantRecords("in the bucket")
	wantFiles("in the bucket")
	trail := f.raw(f.Leader()).do("GET /v1/audit?action=store.use", "").want(200, `"target":"s3://titan/prod"`).body
	if strings.Count(trail, "store.use") != 1 || strings.Contains(trail, testminio.SecretKey) || strings.Contains(trail, minio.URL) {
		t.Errorf("the audit trail has %s", trail)
	}

	// Only a worker that calls the bucket itself can tell that it is slow. This one has no cache.
	f.Workers[0].Terminate()
	f.AddWorker()
	release := make(chan struct{})
	minio.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return false
	})
	f.MustCLI("job", "approve", "old/gate")
	f.awaitWaitingFor("old", "read", "the bucket is slow")
	close(release)
	f.awaitJob("old", "read", "completed: completed")

	// New keys come from the environment this time.
	rotate := f.Command("store", "use", "s3://titan/prod", "--endpoint", minio.URL, "--region", testminio.Region)
	rotate.Env = append(rotate.Env, "AWS_ACCESS_KEY_ID="+testminio.AccessKey, "AWS_SECRET_ACCESS_KEY="+testminio.SecretKey, "AWS_SESSION_TOKEN=")
	f.wantText(f.Run(rotate).Stdout, "stored files are kept in s3://titan/prod")
	f.wantText(f.MustCLI("cluster", "backup", "titan.backup"), "without the", "in s3://titan/prod")
	f.wantText(f.MustCLI("cluster", "restore", "titan.backup", "--data-dir", "restored", "--dry-run"), "titan store use s3://titan/prod --take-over")
	for _, node := range append(f.Workers, f.Servers...) {
		_ = filepath.WalkDir(node.DataDir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(testminio.SecretKey)) {
					t.Errorf("%s holds the bucket's key", path)
				}
			}
			return nil
		})
	}

	blobsOf := func(run string) string {
		return "prod/blobs/" + blob.AttemptOwner(f.awaitJob(run, "make", "completed: completed").Attempts[0].Fence).String() + "-"
	}
	old := blobsOf("old")
	f.MustCLI("store", "verify")
	minio.Put(minio.Keys(old)[0], "damaged")
	if verified := f.CLI("store", "verify"); verified.Code != 1 || !strings.Contains(verified.Stdout, "lost 1 blob of") {
		t.Errorf("verify missed the damage: %+v", verified)
	}
	f.MustCLI("run", "delete", "old")
	testcluster.Until(t, "the deleted run's files to be swept", func() bool { return len(minio.Keys(old)) == 0 })

	f.MustCLI("store", "use", "disks")
	f.awaitLocation("the files to be back", func(s spec.StoreStatus) bool { return s.Move == nil })
	minio.Intercept(testminio.Down)
	wantRecords("back on the disks")
	wantFiles("back on the disks")
	f.MustCLI("job", "approve", "new/gate")
	f.awaitRun("new", spec.RunCompleted)
}

func TestRepairsCoverStoredFiles(t *testing.T) {
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: archiveSoon})
	server := f.Servers[0]
	wantRecords, wantFiles := f.archiveSample()
	for _, run := range []string{"first", "second"} {
		f.submit(run, handOver(1000))
		f.awaitJob(run, "gate", "approval:")
	}
	lost := blob.AttemptOwner(f.awaitJob("second", "make", "completed: completed").Attempts[0].Fence)
	f.wantText(f.MustCLI("cluster", "backup", "whole.backup"), ", with ", "stored files")
	f.wantText(f.MustCLI("cluster", "backup", "state.backup", "--no-files"), ", without the ")
	repair := func(args ...string) string {
		server.Kill()
		if args[0] == "restore" {
			server.Wipe()
		}
		args = append([]string{"cluster"}, append(args, "--data-dir", server.DataDir)...)
		foreseen, notes := f.MustCLI(append(args, "--dry-run")...), f.MustCLI(args...)
		_, files, _ := strings.Cut(notes, "Stored files: ")
		files, _, _ = strings.Cut(files, "\n")
		f.wantText(foreseen, files)
		server.Start()
		server.WaitReady()
		f.Workers[0].Wipe()
		f.Workers[0].Start()
		return files
	}

	f.wantText(repair("restore", "state.backup"), "the backup lacks")
	wantRecords("from a backup without files")
	f.MustCLI("job", "approve", "first/gate")
	f.wantText(f.awaitJob("first", "read", "failed: failed").Reason, "input DATA", "missing or damaged")

	f.wantText(repair("restore", "whole.backup"), "all in the backup and sound")
	wantRecords("from a whole backup")
	wantFiles("from a whole backup")
	f.MustCLI("job", "approve", "first/gate")
	f.awaitRun("first", spec.RunCompleted)

	copies, _ := filepath.Glob(filepath.Join(server.DataDir, "blobs", "*", lost.String()+"-*"))
	if len(copies) == 0 || os.WriteFile(copies[0], []byte("damaged"), 0o600) != nil {
		t.Fatalf("cannot damage one of %q", copies)
	}
	f.wantText(repair("recover"), "this server lacks 1.")
	wantRecords("after a recovery")
	wantFiles("after a recovery")
	f.awaitArchived("runs", 2)
	f.wantFound(client.RunSearch{}, "second first sample-run")
	f.wantHandedOver("first", 1000)
	f.wantText(f.CLI("cluster", "backup", "whole.backup").Stderr, "the cluster has lost 1 stored file")
}
