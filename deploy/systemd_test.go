package deploy

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

// unitProcess reads what a unit runs. Its environment file is looked for in envDir.
func unitProcess(t *testing.T, unit, envDir string) process {
	t.Helper()
	var p process
	for line := range strings.Lines(read(t, unit)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "ExecStart":
			p.args = strings.Fields(strings.TrimPrefix(value, "/usr/bin/titan "))
		case "EnvironmentFile":
			for line := range strings.Lines(read(t, filepath.Join(envDir, strings.TrimPrefix(value, "/etc/titan/")))) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					p.env = append(p.env, line)
				}
			}
		}
	}
	// Only root can run jobs as another account.
	if i := slices.Index(p.args, "--user"); i >= 0 && os.Geteuid() != 0 {
		p.args = slices.Delete(p.args, i, i+2)
	}
	return p
}

func unitDeployment(t *testing.T, unitDir, envDir string) deployment {
	t.Helper()
	return deployment{
		server: unitProcess(t, filepath.Join(unitDir, "titan-server.service"), envDir),
		worker: unitProcess(t, filepath.Join(unitDir, "titan-worker.service"), envDir),
	}
}

func TestSystemdCommandLines(t *testing.T) {
	t.Parallel()
	rehearse(t, securedLayout(t), unitDeployment(t, "systemd", "systemd"))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("systemd is Linux's")
	}
	for _, name := range []string{"titan-server.service", "titan-worker.service"} {
		// The check wants the program to exist.
		unit := strings.ReplaceAll(read(t, filepath.Join("systemd", name)), "/usr/bin/titan", testcluster.Binary(t))
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, []byte(unit), 0o644))
		// An unknown key is only a warning, and the machine's own units may earn some too.
		if output := run(t, tool(t, "systemd-analyze", "verify", path)); strings.Contains(output, name) {
			t.Error(output)
		}
	}
}

// Go ends a process that has crashed with the status that Titan gives a mistake in
// its flags, so a unit that spares the one from restarts also leaves the other down.
func TestSystemdRestartsACrashedNode(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"titan-server.service", "titan-worker.service"} {
		unit := read(t, filepath.Join("systemd", name))
		if !strings.Contains(unit, "\nRestart=on-failure\n") || strings.Contains(unit, "ExitStatus=") {
			t.Errorf("%s does not restart after every status but 0", name)
		}
	}
}
