package testcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Main is a TestMain that builds the binary before the first test, so that a
// build error shows once. Without it the first test that needs it builds it.
func Main(m *testing.M) {
	if _, err := binary(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// Binary returns the path of titan: TITAN_TEST_BINARY if that is set, else a
// build that lasts as long as this process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// buildGuard is held so that the garbage collector does not close its pipe.
var buildGuard *guard //nolint:unused // it is only kept

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TITAN_TEST_BINARY"); path != "" {
		if !filepath.IsAbs(path) {
			return "", fmt.Errorf("TITAN_TEST_BINARY is %q, but tests run in many folders: give an absolute path", path)
		}
		return path, nil
	}
	dir, err := os.MkdirTemp("", "titan-binary-")
	if err != nil {
		return "", err
	}
	if buildGuard, err = newGuard(`rm -rf "$1"`, dir); err != nil {
		return "", err
	}
	// Jobs of a worker with --user must be able to run the binary too.
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "titan")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", path, "github.com/titan/titan/cmd/titan")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build titan: %w\n%s", err, out)
	}
	return path, nil
})
