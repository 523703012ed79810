package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/titan/titan/history"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// eachFile replaces the content of every file in a folder, in place.
func eachFile(change func([]byte) []byte) func(dir string) error {
	return func(dir string) error {
		paths, _ := filepath.Glob(filepath.Join(dir, "*"))
		if len(paths) == 0 {
			return fmt.Errorf("%s is empty", dir)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err == nil {
				err = os.WriteFile(path, change(data), 0o600)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

var indexDamage = []struct {
	name string
	do   func(dir string) error
}{
	{"deleted", os.RemoveAll},
	{"cut short", eachFile(func(data []byte) []byte { return data[:len(data)/2] })},
	{"overwritten", eachFile(func(data []byte) []byte { return bytes.Repeat([]byte{0xa5}, len(data)) })},
	// SQLite finds nothing wrong with this.
	{"changed inside its rows", eachFile(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("run-"), []byte("fun-")) })},
}

func TestHistoryListsAreWholeWhateverHappensToTheIndex(t *testing.T) {
	f := startFleet(t, testcluster.Options{ServerArgs: archiveSoon})
	server := f.Servers[0]
	api, dir := f.raw(server), filepath.Join(server.DataDir, history.FolderName)
	f.apply("flow", oneGate)
	var ids []string
	archiveOne := func() {
		id := fmt.Sprint("run-", len(ids))
		f.start(spec.Start{Workflow: "flow", ID: id})
		f.cancel(id)
		ids = append([]string{id}, ids...)
		f.awaitArchived("runs", len(ids))
	}
	// These ask again after a 503, and after nothing else.
	wantWhole := func(when string) {
		t.Helper()
		f.wantFound(client.RunSearch{Text: "run-"}, strings.Join(ids, " "))
		api.do("GET /v1/workflows/flow/stats", "").want(200, fmt.Sprintf(`"runs":%d,`, len(ids)))
		f.wantActions("run-0", "run.start", "run.cancel")
		if t.Failed() {
			t.Fatal("the index was " + when)
		}
	}
	archiveOne()
	f.awaitAuditArchived()
	wantWhole("sound")
	for _, damage := range indexDamage {
		f.check(damage.do(dir))
		wantWhole(damage.name + " while the server ran")
		archiveOne()
		wantWhole(damage.name + " while the server ran, and then written to")

		// A server that is killed leaves its write-ahead log.
		server.Kill()
		f.check(damage.do(dir))
		server.Start()
		server.WaitReady()
		wantWhole(damage.name + " while the server was stopped")
	}

	// A failed run has a segment of its own, which the store now loses.
	f.start(spec.Start{Workflow: "flow", ID: "lost", Labels: map[string]string{"mark": "only in its segment"}})
	api.do("POST /v1/runs/lost/reject", "").want(200)
	f.awaitArchived("runs", len(ids)+1)
	f.wantFound(client.RunSearch{Text: "lost"}, "lost")
	for _, path := range f.blobsWith(server, "only in its segment") {
		f.check(os.Remove(path))
	}
	api.do("GET /v1/jobs", "").want(200, append(ids, `"warning"`)...)
	f.check(os.RemoveAll(dir))
	for _, path := range []string{"runs", "jobs?dead=true", "workflows/flow/stats"} {
		api.do("GET /v1/"+path, "").want(200, `"warning":"this may be incomplete`, "titan store verify")
	}
	api.do("GET /v1/runs", "").want(200, ids...)
	api.do("GET /v1/runs/lost", "").want(404, "the store has lost")
	api.do("POST /v1/runs/lost/retry", "").want(404, "the store has lost")
	if verify := f.CLI("store", "verify"); verify.Code != 1 || !strings.Contains(verify.Stdout, "history") {
		t.Errorf("verify does not name the loss: %+v", verify)
	}

	// The archive goes on beside the loss, and deleting the run ends the warnings.
	f.start(spec.Start{Workflow: "flow", ID: "later"})
	api.do("POST /v1/runs/later/reject", "").want(200)
	f.awaitArchived("runs", len(ids)+2)
	api.do("DELETE /v1/runs/lost", "").want(204)
	f.wantFound(client.RunSearch{}, "later "+strings.Join(ids, " "))
}
