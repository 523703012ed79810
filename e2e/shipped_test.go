package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/titan/titan/blob/disk"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

// writeProject returns a workflow file whose job notes the digest of size shipped bytes
// that do not compress, and that digest.
func writeProject(c *testcluster.Cluster, name string, size int, options string) (file, digest string) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(name))).Read(data)
	c.WriteFile(name+"/"+name+".bin", string(data))
	c.WriteFile(name+"/"+name+".sh", fmt.Sprintf("#!/bin/bash -e\nnote %s $( (sha256sum || shasum -a 256) <%[1]s.bin 2>/dev/null | cut -c1-64)\n", name))
	file = c.WriteFile(name+"/flow.yaml", fmt.Sprintf("{name: %s, jobs: [{id: %[1]s, file: %[1]s.sh, %s}]}", name, options))
	return file, fmt.Sprintf("%x", sha256.Sum256(data))
}

func TestShippedFilesMoveToTheStoreWithTheUpgrade(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Format1: true, Bulk: true})
	small, smallDigest := writeProject(p.Cluster, "small", 1000, "")
	large, largeDigest := writeProject(p.Cluster, "large", spec.MaxBundleBytes+1<<20, "")
	workflow := &spec.Workflow{Jobs: []spec.Job{{ID: "a", File: "large.sh"}}}
	var archive bytes.Buffer
	if _, err := bundle.WriteWorkflow(&archive, filepath.Dir(large), workflow); err != nil {
		t.Fatal(err)
	}
	upload := func(tenant string, progress func(int64)) (hash string, sent int64, err error) {
		options := p.ClientOptions()
		options.Tenant = tenant
		var last atomic.Int64
		hash, err = p.NewClient(options).UploadBundle(t.Context(), bytes.NewReader(archive.Bytes()), int64(archive.Len()), func(n int64) {
			last.Store(n)
			progress(n)
		})
		return hash, last.Load(), err
	}

	p.MustCLI("workflow", "apply", small)
	if _, sent, err := upload("", func(int64) {}); sent > 0 || err == nil || !strings.Contains(err.Error(), "titan cluster upgrade") {
		t.Fatalf("in format 1 a large project sent %d bytes, and got %v", sent, err)
	}
	p.MustCLI("cluster", "upgrade")
	p.MustCLI("workflow", "start", "small", "--wait")
	p.wantNoted("small ", smallDigest)

	// The leader dies with most of the archive.
	leader := p.Leader()
	var kill sync.Once
	hash, _, err := upload("", func(sent int64) {
		if sent > spec.MaxBundleBytes {
			kill.Do(leader.Kill)
		}
	})
	if err != nil || leader.Running() {
		t.Fatalf("an upload through a failover got %v", err)
	}
	for tenant, want := range map[string]int64{"": 0, "other": int64(archive.Len())} {
		if _, sent, err := upload(tenant, func(int64) {}); sent != want || err != nil {
			t.Errorf("tenant %q sent %d bytes, want %d: %v", tenant, sent, want, err)
		}
	}
	admission, err := p.sdk.Submit(t.Context(), spec.Submission{Workflow: workflow, Bundle: hash})
	if err != nil || len(admission.Warnings) != 1 {
		t.Fatalf("a script whose #! line is ignored got %+v, %v", admission, err)
	}
	p.awaitRun(admission.ID, spec.RunCompleted)
	p.MustCLI("job", "submit", large, "--wait")
	p.wantNoted("large ", largeDigest, largeDigest)
	workflow.Jobs[0].File = "absent.sh"
	if _, err := p.sdk.Submit(t.Context(), spec.Submission{Workflow: workflow, Bundle: hash}); err == nil || !strings.Contains(err.Error(), "absent.sh") {
		t.Errorf("a job whose file was not shipped got %v", err)
	}
}

func TestShippedFilesThatTheStoreHasLostAreUploadedAgain(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	file, digest := writeProject(p.Cluster, "lost", 1000, "")
	p.MustCLI("workflow", "apply", file)
	copies, _ := filepath.Glob(filepath.Join(p.Servers[0].DataDir, disk.FolderName, "*", "*-*"))
	if len(copies) != 2 {
		t.Fatalf("the server has %q, and not an archive and its outline", copies)
	}
	for _, name := range copies {
		if err := os.Remove(name); err != nil {
			t.Fatal(err)
		}
	}
	p.MustCLI("workflow", "start", "lost", "--id", "early")
	p.wantReason(p.awaitJob("early", "lost", spec.JobFailed), "shipped files")
	p.MustCLI("workflow", "apply", file)
	p.MustCLI("run", "retry", "early", "--wait")
	p.wantNoted("lost ", digest)
}
