package e2e

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/titan/titan/cluster/backup"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestSecuritySecretsReachOnlyTheJobThatNamesThem(t *testing.T) {
	t.Parallel()
	const (
		secret   = "pw-5d1c0a77e9-secret"
		password = "pw-88b2f4410c-connection"
		// The search has to find this one, or it could not have found the others.
		public = "pw-31aa9e06d7-public"
	)
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true})
	set := p.Command("secret", "set", "db-password")
	set.Stdin = strings.NewReader(secret + "\n")
	if result := p.Run(set); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	err := p.sdk.PutConnection(t.Context(), spec.Connection{Name: "warehouse", Kind: spec.ConnectionSQL, URL: "postgres://etl:" + password + "@127.0.0.1/etl"})
	if err != nil {
		t.Fatal(err)
	}
	token, err := p.sdk.CreateToken(t.Context(), spec.TokenRequest{Name: "ci", Role: spec.RoleViewer})
	if err != nil {
		t.Fatal(err)
	}
	p.MustCLI("kv", "put", "marker", public)
	// Another server than the one that sealed the secret has to open it.
	p.failOver()

	p.submit("secrets", `
jobs:
  - id: named
    secrets: {PGPASSWORD: db-password}
    command: |
      note "named $PGPASSWORD"
      note "token $TITAN_TOKEN"
      echo "whole $PGPASSWORD."
      printf 'split %.5s' "$PGPASSWORD"; sleep 0.1; echo "${PGPASSWORD#?????}." >&2
      exit 1
  - {id: unnamed, depends_on: named, when: always, command: note "unnamed $(env | grep -c pw-)"}
`)
	p.awaitRun("secrets", spec.RunFailed)
	p.wantNoted("named ", secret)
	p.wantNoted("unnamed ", "0")
	log := p.MustCLI("job", "logs", "secrets/named")
	if log != "whole ***.\nsplit ***." {
		t.Errorf("the log is %q", log)
	}

	places := map[string][]byte{"a backup": p.backedUpState()}
	for _, command := range []string{"run status secrets", "job dead", "secret list", "connection list", "token list"} {
		places[command] = []byte(p.MustCLI(append(strings.Fields(command), "--json")...))
	}
	p.WaitConverged()
	for _, node := range append(p.Workers, p.Servers...) {
		places[node.Name+"'s folder"] = p.readFolder(node.DataDir)
		places[node.Name+"'s log"] = []byte(node.Log())
	}
	for place, data := range places {
		for _, hidden := range []string{secret, password, token.Token, p.Token, p.noted("token ")[0]} {
			if bytes.Contains(data, []byte(hidden)) {
				t.Errorf("%s holds %q", place, hidden)
			}
		}
	}
	for _, place := range []string{"a backup", "s1's folder", "s2's folder", "s3's folder"} {
		if !bytes.Contains(places[place], []byte(public)) {
			t.Errorf("the search cannot read %s", place)
		}
	}

	options := p.ClientOptions()
	options.Token = p.noted("token ")[0]
	if _, err := p.NewClient(options).Value(t.Context(), "marker"); client.Code(err) != spec.CodeUnauthenticated {
		t.Errorf("the token of a job that has ended got %v", err)
	}
	borrow := p.WriteFile("borrow.yaml", `jobs: [{id: a, secrets: {X: db-password}, command: "true"}]`)
	p.wantRefusal(2, []string{"job", "submit", "--tenant", "other", borrow}, "db-password")
}

// backedUpState takes a backup and undoes its compression.
func (p *pipeline) backedUpState() []byte {
	p.t.Helper()
	var file bytes.Buffer
	if err := p.sdk.Backup(p.t.Context(), &file); err != nil {
		p.t.Fatal(err)
	}
	_, body, err := backup.Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		p.t.Fatal(err)
	}
	plain, err := zstd.NewReader(body)
	if err != nil {
		p.t.Fatal(err)
	}
	defer plain.Close()
	state, err := io.ReadAll(plain)
	if err != nil {
		p.t.Fatal(err)
	}
	return state
}

// readFolder returns the contents of all files below dir.
func (p *pipeline) readFolder(dir string) (all []byte) {
	p.t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			all = append(all, data...)
		}
		if os.IsNotExist(err) {
			return nil // the node is running, and has removed it
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return all
}
