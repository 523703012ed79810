package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// This binary doubles as the service, so that the tests need no other program.
// It answers with its version, worker and process id, and is unhealthy while a
// file named after its process id exists.
func init() {
	version := os.Getenv("PIPELINE_SERVICE")
	if version == "" {
		return
	}
	host := cmp.Or(os.Getenv("PIPELINE_HOST"), "127.0.0.1")
	err := http.ListenAndServe(net.JoinHostPort(host, os.Getenv("TITAN_PORT")), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(fmt.Sprint(os.Getenv("SICK"), os.Getpid())); err == nil && r.URL.Path == "/health" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprintln(w, version, os.Getenv("TITAN_WORKER"), os.Getpid())
	}))
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// serviceProcess is what a running service says of itself.
type serviceProcess struct {
	version, worker string
	pid             int
}

func (p *pipeline) serviceWorkflow(version string, port int) string {
	p.t.Helper()
	self, err := os.Executable()
	if err != nil {
		p.t.Fatal(err)
	}
	return fmt.Sprintf(`
name: shop
jobs:
  - id: web
    type: service
    command: [%q]
    env: {PIPELINE_SERVICE: %s, SICK: %q}
    port: %d
    health: /health
    backoff: 0.1
  - {id: visit, depends_on: web, command: note "visit $TITAN_SERVICE_WEB_ADDR"}
`, self, version, p.dir+"/release-sick-", port)
}

func (p *pipeline) service(name string) (spec.ServiceStatus, error) {
	page, err := p.sdk.Services(p.t.Context(), client.Paging{})
	for _, service := range page.Items {
		if service.Name == name {
			return service, nil
		}
	}
	return spec.ServiceStatus{}, fmt.Errorf("no service %s in %+v: %w", name, page.Items, err)
}

// awaitService waits until shop.web is ready, at its listed address, as a
// process other than old.
func (p *pipeline) awaitService(old serviceProcess) (now serviceProcess) {
	p.t.Helper()
	testcluster.Eventually(p.t, "the service to answer", func() error {
		service, err := p.service("shop.web")
		if err != nil || service.State != spec.ServiceReady {
			return fmt.Errorf("it is %+v: %w", service, err)
		}
		response, err := p.HTTPClient().Get("http://" + service.Replicas[0].Address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if _, err := fmt.Sscan(string(text), &now.version, &now.worker, &now.pid); err != nil || now == old {
			return fmt.Errorf("it answers %q", text)
		}
		return nil
	})
	return now
}

func TestPipelineServiceLivesUntilStopped(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1})
	port := p.FreePort()
	p.submit("v1", p.serviceWorkflow("one", port))
	p.awaitRun("v1", spec.RunCompleted)
	p.wantNoted("visit ", "127.0.0.1:"+strconv.Itoa(port))
	first := p.awaitService(serviceProcess{})

	p.failOver()
	p.WaitHealthy()
	if after := p.awaitService(serviceProcess{}); after != first {
		t.Errorf("a leader change turned %+v into %+v", first, after)
	}

	if err := syscall.Kill(first.pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	second := p.awaitService(first)
	p.MustCLI("service", "restart", "shop.web")
	third := p.awaitService(second)

	p.submit("v2", p.serviceWorkflow("two", port))
	p.KillLeader()
	p.awaitRun("v2", spec.RunCompleted)
	last := p.awaitService(third)
	if last.version != "two" {
		t.Errorf("the service is %+v after a second submission", last)
	}

	p.MustCLI("service", "stop", "shop.web")
	testcluster.Until(t, "the process to end", func() bool { return syscall.Kill(last.pid, 0) != nil })
	testcluster.Until(t, "the service to be stopped", func() bool {
		service, err := p.service("shop.web")
		return err == nil && service.State == spec.ServiceStopped
	})
	p.wantRefusal(1, []string{"service", "restart", "shop.web"}, "stopped")
}

func TestPipelineServiceWaitsForAllItsReplicas(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("replicas share a port, so this needs several loopback addresses")
	}
	p := startPipeline(t, testcluster.Options{Servers: 3})
	port := p.FreePort()
	var want []string
	addWorker := func(host string) {
		worker := p.NewWorker("--bind", host)
		worker.Env = append(worker.Env, "PIPELINE_HOST="+host)
		worker.Start()
		want = append(want, net.JoinHostPort(host, strconv.Itoa(port)))
	}
	addWorker("127.0.0.2")
	p.submit("pair", strings.NewReplacer("health:", "replicas: 2\n    health:", "_ADDR", "_ADDRS").Replace(p.serviceWorkflow("one", port)))
	testcluster.Until(t, "one ready replica", func() bool {
		service, _ := p.service("shop.web")
		return slices.ContainsFunc(service.Replicas, func(r spec.Replica) bool { return r.Address == want[0] })
	})
	p.KillLeader()
	if job := p.job("pair", "visit"); job.State != spec.JobWaiting {
		t.Errorf("the service's child is %s with one replica of two", job.State)
	}

	addWorker("127.0.0.3")
	p.awaitRun("pair", spec.RunCompleted)
	if got := p.noted("visit "); len(got) != 1 || !slices.Equal(slices.Sorted(strings.SplitSeq(got[0], ",")), want) {
		t.Errorf("the child was given %q, want %q", got, want)
	}
}

func TestPipelineServiceLeavesASickProcessAndALostWorker(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 2, ServerArgs: []string{"--worker-timeout", "4s"}})
	p.submit("v1", p.serviceWorkflow("one", p.FreePort()))
	sick := p.awaitService(serviceProcess{})
	p.release(fmt.Sprint("sick-", sick.pid))
	healed := p.awaitService(sick)

	p.Node(healed.worker).Kill()
	if moved := p.awaitService(healed); moved.worker == healed.worker {
		t.Errorf("the service is still on the dead worker: %+v", moved)
	}
	if visits := p.noted("visit "); len(visits) != 1 {
		t.Errorf("restarts ran the service's child again: %q", visits)
	}
}

func TestPipelineServiceFaultsAreNamed(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	port := p.FreePort()
	taken, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	p.submit("clash", p.serviceWorkflow("one", port))
	p.awaitRun("clash", spec.RunFailed)
	p.wantReason(p.job("clash", "web"), "in use")
	p.wantNoted("visit ")

	// This one comes up once, and crashes at every start after that.
	workflow := p.serviceWorkflow("one", p.FreePort())
	p.submit("loop", strings.Replace(workflow, "command: [", `command: [sh, -c, 'test ! -e "$SICK" && exec "$0"', `, 1))
	p.awaitRun("loop", spec.RunCompleted)
	process := p.awaitService(serviceProcess{})
	p.release("sick-")
	if err := syscall.Kill(process.pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	testcluster.Eventually(t, "a crash loop", func() error {
		if service, err := p.service("shop.web"); err != nil || service.State != spec.ServiceCrashLoop {
			return fmt.Errorf("it is %+v: %w", service, err)
		}
		return nil
	})

	portless := p.WriteFile("portless.yaml", "jobs: [{id: web, type: service, command: serve}]")
	p.wantRefusal(2, []string{"job", "submit", portless}, "port")
}
