//go:build release

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tree is the source of one version, and what its program says of itself.
type tree struct {
	dir     string
	Usage   []string
	OpenAPI json.RawMessage
	Schema  map[string]any
}

func TestNothingOfTheReleaseIsLost(t *testing.T) {
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	run(t, "../..", "git", "archive", "-o", archive, setting(t, "TITAN_TEST_RELEASE"))
	run(t, source, "tar", "-xf", archive)
	release, now := describe(t, source), describe(t, "../..")

	for name, losses := range map[string]func(*testing.T, tree, tree) []string{
		"Go": goLosses, "OpenAPI": openAPILosses, "schema": schemaLosses, "commands": commandLosses,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, loss := range losses(t, release, now) {
				t.Error(loss)
			}
		})
	}
}

func describe(t *testing.T, dir string) tree {
	t.Helper()
	added, err := filepath.Abs("testdata/describe.go")
	if err != nil {
		t.Fatal(err)
	}
	// The name sorts last, so that the package's own init functions run first.
	overlay := write(t, fmt.Appendf(nil, `{"Replace": {"cmd/internal/cli/zz_describe.go": %q}}`, added))
	described := tree{dir: dir}
	if err := json.Unmarshal(run(t, dir, "go", "run", "-overlay", overlay, "./cmd/titan"), &described); err != nil {
		t.Fatal(err)
	}
	return described
}

func goLosses(t *testing.T, release, now tree) (losses []string) {
	apidiff := setting(t, "TITAN_TEST_APIDIFF")
	for _, path := range lines(run(t, release.dir, "go", "list", "./spec", "./spec/bundle", "./spec/cron", "./spec/crontab", "./rpc/client")) {
		exported := write(t, nil)
		run(t, release.dir, apidiff, "-w", exported, path)
		for _, line := range lines(run(t, now.dir, apidiff, "-incompatible", exported, path)) {
			losses = append(losses, path+" "+line)
		}
	}
	return losses
}

func openAPILosses(t *testing.T, release, now tree) (losses []string) {
	var changes []struct{ ID, Operation, Path, Text string }
	if err := json.Unmarshal(run(t, ".", setting(t, "TITAN_TEST_OASDIFF"), "breaking", "--format", "json", "--allow-external-refs=false",
		"--severity-levels", "testdata/severities.txt", write(t, release.OpenAPI), write(t, now.OpenAPI)), &changes); err != nil {
		t.Fatal(err)
	}
	for _, c := range changes {
		// This answer repeats the caller's workflow, so only one who sends a typed param gets one back.
		if c.Path == "/v1/validate" && strings.HasPrefix(c.ID, "response-") && strings.Contains(c.Text, "`workflow/params/additionalProperties`") {
			continue
		}
		losses = append(losses, fmt.Sprintf("%s %s: %s (%s)", c.Operation, c.Path, c.Text, c.ID))
	}
	return losses
}

func commandLosses(t *testing.T, release, now tree) (losses []string) {
	if !slices.Contains(release.Usage, "titan job submit --param VALUE") {
		t.Fatalf("the release's commands were not found among %q", release.Usage)
	}
	for _, usage := range release.Usage {
		if !slices.Contains(now.Usage, usage) {
			losses = append(losses, usage+" is gone")
		}
	}
	return losses
}

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: run make compat-test", name)
	}
	return value
}

func run(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, &stderr)
	}
	return out
}

func write(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func lines(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}
