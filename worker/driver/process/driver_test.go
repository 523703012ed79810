package process

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/worker/driver"
)

func TestMain(m *testing.M) {
	HelperMain()
	m.Run()
}

func openDriver(t *testing.T, environment ...string) *Driver {
	d, err := Open(Config{DataDir: t.TempDir(), Environment: environment, KillGrace: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func startShell(t *testing.T, d *Driver, script string, output io.Writer, variables ...string) driver.Handle {
	spec := &execution.Spec{Fence: 1, Argv: []string{"sh", "-c", script}}
	handle, err := d.Start(t.Context(), &driver.Task{Spec: spec, WorkspaceDir: t.TempDir(), Variables: variables, Output: output})
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

func TestATasksVariablesOverrideTheWorkersAndAKillAfterItsEndDoesNothing(t *testing.T) {
	d := openDriver(t, "KEPT=worker", "REPLACED=worker", "TITAN_TOKEN=worker")
	var output strings.Builder
	handle := startShell(t, d, `echo "$KEPT $REPLACED [$TITAN_TOKEN]"; exit 3`, &output, "REPLACED=first", "REPLACED=task")
	exit := handle.Wait()
	handle.Kill()
	handle.Kill()
	if exit != (driver.Exit{Code: 3}) || output.String() != "worker task []\n" {
		t.Errorf("got %+v and %q", exit, output.String())
	}
}

func TestKillMayBeCalledFromManyGoroutines(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	handle := startShell(t, openDriver(t), "echo started; exec sleep 600", writer)
	if _, err := bufio.NewReader(reader).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	var kills sync.WaitGroup
	defer kills.Wait()
	for range 3 {
		kills.Go(handle.Kill)
	}
	if exit := handle.Wait(); exit != (driver.Exit{Code: -1, Signal: "SIGTERM", Killed: true}) {
		t.Errorf("got %+v", exit)
	}
}
