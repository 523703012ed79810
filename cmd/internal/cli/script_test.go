package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/titan/titan/internal/testcluster"
)

type testKey struct{}

// runner hands each script its own *testing.T.
type runner struct{ *testing.T }

func (r runner) Run(name string, script func(testscript.T)) {
	r.T.Run(name, func(t *testing.T) { script(runner{t}) })
}

func (runner) Verbose() bool { return testing.Verbose() }

// TestScripts runs testdata/*.txtar against the real binary. Beside the usual
// commands, a script has:
//
//	dev [FLAG]...          start `titan dev` and point TITAN_SERVER at it
//	cluster [secure]       the same with three servers and a worker
//	server [FLAG]...       the same with one `titan server` and a worker
//	titan ARG...           run titan, which must succeed
//	exits N titan ARG...   run titan, which must end with status N
//	until REGEXP titan ... run titan until its stdout matches
//	archived N             wait until the server has archived N runs
//	keep NAME              put the last stdout, trimmed, in a variable
func TestScripts(t *testing.T) {
	binary := testcluster.Binary(t)
	testscript.RunT(runner{t}, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T().(runner).T
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			// Without this, a script that starts nothing would call whatever is on port 7400.
			port := testcluster.New(env.T().(runner).T, testcluster.Options{}).FreePort()
			env.Setenv("TITAN_SERVER", "http://127.0.0.1:"+strconv.Itoa(port))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dev":      startDev,
			"cluster":  startCluster,
			"server":   startServer,
			"titan":    func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(ts.Exec("titan", args...)) },
			"exits":    exits,
			"until":    until,
			"archived": archived,
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
		},
	})
}

func testOf(ts *testscript.TestScript) *testing.T { return ts.Value(testKey{}).(*testing.T) }

func startDev(ts *testscript.TestScript, _ bool, args []string) {
	dev := testcluster.New(testOf(ts), testcluster.Options{}).Command(append([]string{"dev", "--port", "0", "--data-dir", ts.MkAbs(".dev")}, args...)...)
	var log strings.Builder
	dev.Stderr = &log
	stdout, err := dev.StdoutPipe()
	ts.Check(err)
	ts.Check(dev.Start())
	ts.Defer(func() {
		if err := errors.Join(dev.Process.Signal(syscall.SIGTERM), dev.Wait()); err != nil {
			testOf(ts).Errorf("titan dev: %v\n%s", err, log.String())
		}
	})
	url, err := bufio.NewReader(stdout).ReadString('\n')
	ts.Check(err)
	ts.Setenv("TITAN_SERVER", strings.TrimSpace(url))
}

func startCluster(ts *testscript.TestScript, _ bool, args []string) {
	start(ts, testcluster.Options{Servers: 3, Workers: 1, Secure: len(args) > 0})
}

func startServer(ts *testscript.TestScript, _ bool, args []string) {
	start(ts, testcluster.Options{Workers: 1, ServerArgs: args})
}

func start(ts *testscript.TestScript, o testcluster.Options) {
	for _, pair := range testcluster.Start(testOf(ts), o).ClientEnv() {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	testcluster.Eventually(testOf(ts), strings.Join(args, " "), func() error {
		if err := ts.Exec(args[1], args[2:]...); err != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
			return errors.Join(err, fmt.Errorf("got %s%s", ts.ReadFile("stdout"), ts.ReadFile("stderr")))
		}
		return nil
	})
}

func archived(ts *testscript.TestScript, _ bool, args []string) {
	want := `titan_archived{kind="runs"} ` + args[0] + "\n"
	testcluster.Eventually(testOf(ts), want, func() error {
		response, err := http.Get(ts.Getenv("TITAN_SERVER") + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if metrics, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(metrics), want) {
			return errors.Join(err, errors.New("the metrics have another number"))
		}
		return nil
	})
}
