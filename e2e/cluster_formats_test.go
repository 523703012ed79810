package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

// The stored state has two halves of the same shape: one in the folder's snapshot,
// and one in the log after it.
var formatHalves = []string{"snapshot", "log"}

// formatFlags keep the stored history however old it has become.
var formatFlags = []string{"--keep", "36500d", "--keep-failed", "36500d", "--keep-audit", "36500d"}

// formatKeys open what a fixture has sealed or hashed. Certificates would expire, so each test makes its own.
type formatKeys struct {
	DataKey []byte                `json:"data_key"`
	Halves  map[string]formatHalf `json:"halves"`
}

type formatHalf struct {
	Token   string `json:"token"`
	Session string `json:"session"`
	// Webhook is the secret of one.
	Webhook string `json:"webhook"`
}

// storedFormat is a cluster that runs on a fixture.
type storedFormat struct {
	*fleet
	dir     string
	answers map[string]any
	keys    formatKeys
	// restored says that the state has come through a backup.
	restored bool
}

func formatDir(t *testing.T, format int) (dir string, exists bool) {
	dir, err := filepath.Abs(filepath.Join("testdata", "formats", fmt.Sprint(format)))
	if err != nil {
		t.Fatal(err)
	}
	_, err = os.Stat(dir)
	return dir, err == nil
}

func TestClusterOpensEveryStoredFormat(t *testing.T) {
	if format := os.Getenv("TITAN_TEST_WRITE_FORMAT"); format != "" {
		writeFormat(t, format)
		return
	}
	t.Parallel()
	for format := 1; format <= fsm.Format; format++ {
		// The newest format may change until it is released, and gets its fixture then.
		if _, exists := formatDir(t, format); !exists && format == fsm.Format {
			break
		}
		t.Run(fmt.Sprint("folder ", format), func(t *testing.T) {
			s := openFormat(t, format)
			archive, err := zip.OpenReader(filepath.Join(s.dir, "data.zip"))
			s.check(err)
			defer archive.Close()
			s.check(os.CopyFS(s.Servers[0].DataDir, archive))
			s.wantWhole(format)
		})
		t.Run(fmt.Sprint("backup ", format), func(t *testing.T) {
			s := openFormat(t, format)
			s.wantExpiringRecords()
			s.restore(filepath.Join(s.dir, "titan.backup"))
			s.wantWhole(format)
		})
	}
}

// openFormat lays a cluster out. From format 2 on, a fixture has credentials.
func openFormat(t *testing.T, format int) *storedFormat {
	t.Parallel()
	c := testcluster.New(t, testcluster.Options{Secure: format >= 2, ServerArgs: slices.Concat([]string{"--worker-timeout", "3s"}, formatFlags, archiveSoon)})
	s := &storedFormat{fleet: &fleet{Cluster: c, t: t, api: c.Client()}}
	s.dir, _ = formatDir(t, format)
	read := func(name string, into any) {
		text, err := os.ReadFile(filepath.Join(s.dir, name))
		s.check(err)
		s.check(json.Unmarshal(text, into))
	}
	read("answers.json", &s.answers)
	if format >= 2 {
		read("keys.json", &s.keys)
		s.swapDataKey(s.keys.DataKey)
	}
	if len(s.answers) == 0 || format >= 2 && len(s.keys.Halves) != len(formatHalves) {
		t.Fatalf("%s lacks answers or keys", s.dir)
	}
	return s
}

// swapDataKey returns the one in the first server's credentials, and puts another there unless that is nil.
func (f *fleet) swapDataKey(key []byte) []byte {
	path := f.Servers[0].Credentials
	text, err := os.ReadFile(path)
	f.check(err)
	block, rest := pem.Decode(text)
	for block.Type != "TITAN CREDENTIALS" {
		block, rest = pem.Decode(rest)
	}
	var old formatKeys
	if f.check(json.Unmarshal(block.Bytes, &old)); key == nil {
		return old.DataKey
	}
	before := pem.EncodeToMemory(block)
	from, _ := json.Marshal(old.DataKey)
	to, _ := json.Marshal(key)
	block.Bytes = bytes.Replace(block.Bytes, from, to, 1)
	f.check(os.WriteFile(path, bytes.Replace(text, before, pem.EncodeToMemory(block), 1), 0o600))
	return old.DataKey
}

func (s *storedFormat) restore(file string) {
	s.MustCLI("cluster", "restore", file, "--data-dir", s.Servers[0].DataDir)
	s.restored = true
}

// wantWhole opens what was stored, upgrades it, and takes it through a restart and a backup.
func (s *storedFormat) wantWhole(format int) {
	s.wantSameAfterRestart("as it was stored", format)
	s.wantUpgrade(spec.FormatUpgrade{From: format, To: fsm.Format})
	if format < fsm.Format {
		s.raw(s.Servers[0]).do("GET /v1/audit", "").want(200, `"action":"cluster.upgrade"`)
	}
	s.awaitEndedArchived()
	s.wantSameAfterRestart("after an upgrade", fsm.Format)
	s.MustCLI("cluster", "backup", "upgraded.backup")
	s.Servers[0].Wipe()
	s.restore("upgraded.backup")
	s.wantSameAfterRestart("after a restore", fsm.Format)

	// The open runs go on, with the files, outputs and secret that were stored.
	worker := s.NewWorker("--tags", "later", "--resources", "license=2")
	worker.Name = "later"
	worker.Start()
	for _, half := range formatHalves {
		s.awaitRun(half+"-open", spec.RunCompleted)
		s.awaitJob(half+"-running", "main", "completed: lost completed")
		s.awaitRun(s.MustCLI("workflow", "start", half, "--param", "DAY=again"), spec.RunCompleted)
		if format >= 2 {
			s.wantFormat2GoesOn(half)
		}
	}
	if format >= 2 {
		s.wantContextOpens()
	}
	s.MustCLI("store", "verify")
}

// withContexts runs a command that must succeed, and knows of the cluster only what contexts.json says.
func (f *fleet) withContexts(args ...string) string {
	f.t.Helper()
	cmd := f.Command(args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(pair string) bool { return strings.HasPrefix(pair, "TITAN_") })
	cmd.Env = append(cmd.Env, "TITAN_CONTEXTS_FILE="+filepath.Join(f.Dir, "contexts.json"))
	got := f.Run(cmd)
	if got.Code != 0 {
		f.t.Fatalf("titan %q gave %+v", args, got)
	}
	return got.Stdout
}

func (s *storedFormat) wantContextOpens() {
	text, err := os.ReadFile(filepath.Join(s.dir, "contexts.json"))
	s.check(err)
	own := strings.NewReplacer(`"SERVER"`, strconv.Quote(s.URLs()[0]), `"CA"`, strconv.Quote(string(s.CA))).Replace(string(text))
	s.check(os.WriteFile(filepath.Join(s.Dir, "contexts.json"), []byte(own), 0o600))
	s.wantText(s.withContexts("context", "list", "--json"), `"saved"`, `"`+spec.DefaultTenant+`"`)
	s.wantText(s.withContexts("token", "whoami", "--context", "saved", "--json"), `"operator"`)
}

// awaitEndedArchived waits until the segments hold every run that has ended, and no other.
func (f *fleet) awaitEndedArchived() {
	f.t.Helper()
	testcluster.Eventually(f.t, "the ended runs to be archived", func() error {
		var page spec.Page[spec.RunStatus]
		f.raw(f.Servers[0]).do("GET /v1/runs?all_tenants=true", "").want(200).into(&page)
		ended := slices.DeleteFunc(page.Items, func(r spec.RunStatus) bool { return !r.State.Ended() })
		if archived := f.archived("runs"); archived != len(ended) || archived == 0 {
			return fmt.Errorf("%d of %d are", archived, len(ended))
		}
		return nil
	})
}

func (s *storedFormat) wantSameAfterRestart(when string, format int) {
	s.t.Helper()
	s.Servers[0].Restart()
	s.Servers[0].WaitReady()
	s.wantFormat(format)
	api := s.raw(s.Servers[0])
	soon := time.Now().Add(time.Hour)
	for path, want := range s.answers {
		if path == "/v1/sessions" && s.restored {
			want = map[string]any{"items": []any{}}
		}
		if err := includes(lasting(s.answerOf(path), soon), lasting(want, soon)); err != nil {
			s.t.Errorf("GET %s %s: %v", path, when, err)
		}
	}
	for half, keys := range s.keys.Halves {
		api.as(keys.Token).do("GET /v1/whoami", "").want(200, `"name":"`+half+`"`, `"role":"operator"`)
		if person := api.as(keys.Session).do("GET /v1/whoami", ""); s.restored {
			person.want(401)
		} else if strings.Contains(fmt.Sprint(lasting(s.answers["/v1/sessions"], soon)), half+"@") {
			person.want(200, `"name":"`+half+`@example.com"`, `"role":"viewer"`)
		}
	}
}

// answerOf returns the JSON at a path, or else the text, as of a log or an artifact.
func (f *fleet) answerOf(path string) (answer any) {
	f.t.Helper()
	got := f.raw(f.Servers[0]).do("GET "+path, "").want(200)
	if !strings.HasPrefix(got.header.Get("Content-Type"), "application/json") {
		return got.body
	}
	got.into(&answer)
	return answer
}

// lasting leaves out of a list the items that expire before a time: no flag keeps events or sessions
// for good. It also leaves out the jobs of the waiting runs, which fail ten years after they were stored.
func lasting(answer any, until time.Time) any {
	page, _ := answer.(map[string]any)
	items, isList := page["items"].([]any)
	if !isList {
		return answer
	}
	return map[string]any{"warning": page["warning"], "items": slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		fields, _ := item.(map[string]any)
		expires, err := time.Parse(time.RFC3339, fmt.Sprint(fields["expires_at"]))
		return err == nil && expires.Before(until) || strings.HasSuffix(fmt.Sprint(fields["run"]), "-waiting")
	})}
}

// wantExpiringRecords finds the events and sessions in the backup itself, where no clock has removed them.
func (s *storedFormat) wantExpiringRecords() {
	file, err := os.ReadFile(filepath.Join(s.dir, "titan.backup"))
	s.check(err)
	_, compressed, err := backup.Open(bytes.NewReader(file), int64(len(file)))
	s.check(err)
	snapshot, err := zstd.NewReader(compressed)
	s.check(err)
	defer snapshot.Close()
	state, err := fsm.ReadSnapshot(snapshot)
	s.check(err)
	s.check(state.CheckInvariants())
	for half, keys := range s.keys.Halves {
		if event := state.Event(spec.DefaultTenant, half+"-ready", "first"); event == nil || event.Key != "early" || event.Data != `{"rows":3}` {
			s.t.Errorf("the event of %s is %+v", half, event)
		}
		if session := state.FindSession(credentials.HashToken(keys.Session)); session == nil || session.Name != half+"@example.com" || !slices.Equal(session.Groups, []string{half}) {
			s.t.Errorf("the session of %s is %+v", half, session)
		}
	}
}

// wantFormat2GoesOn uses what storeHistory and storeFormat2 left.
func (s *storedFormat) wantFormat2GoesOn(half string) {
	// An archived run comes back, with its parent's artifact and its shipped file.
	s.MustCLI("run", "retry", half+"-failed")
	s.awaitRun(half+"-failed", spec.RunCompleted)

	s.submit(half+"-again", strings.ReplaceAll(cachedWorkflow, "HALF", half))
	if job := s.awaitJob(half+"-again", "main", "completed:"); job.CachedFrom != half+"-cached/main" {
		s.t.Errorf("the result is from %q", job.CachedFrom)
	}

	// A delivery is signed with the sealed secret. It wakes a job, which starts a child, and triggers a workflow.
	hook := spec.WebhookStatus{Path: "/v1/hooks/default/" + half, Secret: s.keys.Halves[half].Webhook}
	s.raw(s.Servers[0]).deliver(hook, `{"ref": "late"}`).want(200, `"jobs":1`, `"workflows":1`)
	s.awaitRun(half+"-listening", spec.RunCompleted)

	// This is refused for a name that has no worker and no rule.
	s.MustCLI("worker", "uncordon", half+"-cordoned")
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
