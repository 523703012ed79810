package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
)

func (p *pipeline) loadCredentials(file string) *credentials.Credentials {
	p.t.Helper()
	loaded, err := credentials.Load(filepath.Join(p.CredentialsDir, file))
	if err != nil {
		p.t.Fatal(err)
	}
	return loaded
}

// sendToClusterPort returns all that a server answers before it hangs up.
func (p *pipeline) sendToClusterPort(server *testcluster.Node, config *tls.Config, message string) string {
	p.t.Helper()
	conn, err := tls.Dial("tcp", "127.0.0.1:"+strconv.Itoa(server.Port+1), config)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testcluster.WaitLimit))
	_, _ = io.WriteString(conn, message)
	answer, err := io.ReadAll(conn)
	if os.IsTimeout(err) {
		p.t.Fatalf("the server kept the connection after %q", message)
	}
	return string(answer)
}

func TestSecurityWorkerCredentialsAreGoodOnlyForWork(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1, Secure: true})
	server := p.Servers[0]
	asServer, asWorker := p.loadCredentials(credentials.ServerFile).DialTLS(), p.loadCredentials(credentials.WorkerFile).DialTLS()
	p.MustCLI("job", "submit", "--wait", "--", "true")

	anonymous := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: credentials.ServerName}
	anonymous.RootCAs.AppendCertsFromPEM(p.CA)
	// Raft, control and forwarded requests all open with a greeting. This one is
	// no good, and a server at least hears why: so the silence is the certificate's.
	for _, protocol := range []string{"R", "C", "H"} {
		greeting := protocol + "\x00\x00\x00\x02{}"
		if answer := p.sendToClusterPort(server, asServer, greeting); !strings.Contains(answer, "refusal") {
			t.Errorf("a server that sent %q got %q", greeting, answer)
		}
		for _, config := range []*tls.Config{asWorker, anonymous} {
			if answer := p.sendToClusterPort(server, config, greeting); answer != "" {
				t.Errorf("a caller that is no server sent %q and got %q", greeting, answer)
			}
		}
	}
	server.WaitLog("needs a server's credentials")

	transport := &http.Transport{TLSClientConfig: asWorker}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(server.URL() + "/v1/runs")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("the API answered a worker's certificate with %s", response.Status)
	}

	impostor := p.NewServer()
	impostor.Credentials = filepath.Join(p.CredentialsDir, credentials.WorkerFile)
	impostor.Start()
	if code := impostor.Wait(); code == 0 || !strings.Contains(impostor.Log(), "worker") {
		t.Errorf("a server with a worker's credentials exited %d:\n%s", code, impostor.Log())
	}
	if status, err := p.sdk.Cluster(t.Context()); err != nil || len(status.Servers) != 1 {
		t.Errorf("the servers are %+v: %v", status.Servers, err)
	}
}

func TestSecurityDedicatedWorkerServesOneTenant(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1, Secure: true, WorkerArgs: []string{"--tenant", "blue"}})
	p.submit("stranger", `jobs: [{id: a, priority: 9, requirement: "host:w1", command: note ran $TITAN_TENANT}]`)
	p.MustCLI("job", "submit", "--tenant", "blue", "--wait", "--", "sh", "-c", "note ran $TITAN_TENANT")
	p.wantNoted("ran ", "blue")
	if job := p.job("stranger", "a"); job.State != spec.JobQueued || job.Reason == "" {
		t.Errorf("the other tenant's job is %s because %q", job.State, job.Reason)
	}
}

func TestSecurityJobOfAnotherUserCannotReadTheWorker(t *testing.T) {
	t.Parallel()
	if _, err := user.Lookup("nobody"); err != nil || os.Geteuid() != 0 {
		t.Skip("running jobs as another account needs root and the account nobody")
	}
	p := startPipeline(t, testcluster.Options{Secure: true})
	// The job must be able to reach its workspace, and the files' own modes must
	// be what stops it.
	for _, dir := range []string{filepath.Dir(p.Dir), p.Dir, p.CredentialsDir} {
		if err := os.Chmod(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	worker := p.AddWorker("--user", "nobody")
	p.WriteFile("as-nobody/look.sh", fmt.Sprintf(`
id -un
touch made-here && echo made=yes >> "$TITAN_OUTPUT"
head -c 1 "$TITAN_CA" > /dev/null && echo read ca
for file in %q /proc/%d/environ; do head -c 1 "$file" > /dev/null 2>&1 && echo "read $file"; done
true
`, worker.Credentials, worker.PID()))
	p.MustCLI("job", "submit", p.WriteFile("as-nobody/flow.yaml", "jobs: [{id: look, file: look.sh}]"), "--id", "user")
	p.awaitRun("user", spec.RunCompleted)
	if got := p.MustCLI("job", "logs", "user/look"); got != "nobody\nread ca" {
		t.Errorf("the job printed %q", got)
	}
	if got := p.job("user", "look").Outputs["made"]; got != "yes" {
		t.Errorf("the job could not write its workspace and its outputs")
	}
}

func (p *pipeline) certificateOf(server *testcluster.Node) *x509.Certificate {
	p.t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(p.CA)
	conn, err := tls.Dial("tcp", server.Address(), config)
	if err != nil {
		p.t.Fatal(err)
	}
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0]
}

func TestSecurityRenewalInterruptsNothing(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true})
	if err := p.sdk.PutSecret(t.Context(), "word", "sealed-before-renewal"); err != nil {
		t.Fatal(err)
	}
	p.submit("renew", `
jobs:
  - {id: long, command: hold long; titan kv put seen yes}
  - {id: after, depends_on: long, secrets: {WORD: word}, command: note "word $WORD"}
`)
	p.awaitNote("hold long")
	old := p.certificateOf(p.Servers[0])

	p.MustCLI("cluster", "renew", p.CredentialsDir, "--hosts", "titan.example.com")
	for _, server := range p.Servers {
		// This client tries once, so it would show any moment of downtime.
		options := p.ClientOptions()
		options.Servers, options.RetryFor = []string{server.URL()}, time.Nanosecond
		options.Stale = true
		once := p.NewClient(options)
		testcluster.Until(t, server.Name+" to show the new certificate", func() bool {
			once.Close()
			if _, err := once.Summary(t.Context()); err != nil {
				t.Fatal(err)
			}
			return !bytes.Equal(p.certificateOf(server).Raw, old.Raw)
		})
		if names := p.certificateOf(server).DNSNames; !slices.Contains(names, "titan.example.com") {
			t.Errorf("%s is certified for %q", server.Name, names)
		}
		p.raw(server).do("GET /v1/whoami", "", "Host", "titan.example.com").want(200)
		p.raw(server).do("GET /v1/whoami", "", "Host", "pages.example.com").want(403)
	}

	// Raft and the worker now have to connect afresh, with the new files.
	p.failOver()
	p.release("long")
	p.awaitRun("renew", spec.RunCompleted)
	p.wantNoted("", "hold long", "word sealed-before-renewal")
}
