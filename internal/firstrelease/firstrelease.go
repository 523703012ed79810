// Package firstrelease builds titan as it was at the release of format 1, for the
// tests and benchmarks that run it beside this one.
package firstrelease

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Commit is the first release, and what its binary gives as its version.
const Commit = "43c02fb"

// The last step keeps a build that was interrupted, or runs at the same time, from
// leaving half a file.
const script = `
git archive -o "$2/source.tar" "$1"
mkdir -p "$(dirname "$3")"
cd "$2"
tar -xf source.tar
CGO_ENABLED=0 go build -trimpath -tags "$4" -ldflags "-w -X main.version=$1" -o "$3.$$" ./cmd/titan
mv "$3.$$" "$3"`

// Binary returns the path of the first release's titan, below the repository's
// bin/. It builds that from the repository's history unless it is there.
//
// The tag chaos adds hooks that do nothing until a variable names a file, so this one
// binary serves both chaos and the other tests.
func Binary(ctx context.Context) (string, error) { return binary(ctx, Commit, "chaos") }

// PlainBinary is Binary without those hooks, as it was released.
func PlainBinary(ctx context.Context) (string, error) { return binary(ctx, Commit+"-plain", "") }

func binary(ctx context.Context, folder, tags string) (string, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	path := filepath.Join(root, "bin", folder, "titan")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	source, err := os.MkdirTemp("", "titan-"+Commit+"-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	build := exec.CommandContext(ctx, "sh", "-ec", script, "sh", Commit, source, path, tags)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s, which needs the repository and its history: %w\n%s", Commit, err, out)
	}
	return path, nil
}
