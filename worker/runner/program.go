package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/titan/titan/worker/process"
)

// defaultPath is searched when a job has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// findProgram searches the job's PATH. exec.LookPath knows only the worker's.
func findProgram(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := defaultPath
	if i := slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") }); i >= 0 {
		search = env[i][len("PATH="):]
	}
	for folder := range strings.SplitSeq(search, ":") {
		path := filepath.Join(within(dir, folder), name)
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG && stat.Mode&0o111 != 0 {
			return path, nil
		}
	}
	if strings.ContainsAny(name, " \t") {
		return "", fmt.Errorf("command not found: %.200q; a list is executed directly, so give each argument an element of its own", name)
	}
	return "", fmt.Errorf("command not found: %.200q is not in the PATH of the job", name)
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// explainStart says why a command did not start. The system gives one number for
// the directory, the program and its interpreter alike.
func explainStart(c *process.Command, err error) error {
	if info, statErr := os.Stat(c.Dir); statErr != nil || !info.IsDir() {
		return fmt.Errorf("cannot enter the directory %s: %w", c.Dir, cmp.Or(errors.Unwrap(statErr), error(syscall.ENOTDIR)))
	}
	hint := ""
	switch _, statErr := os.Stat(within(c.Dir, c.Path)); {
	case errors.Is(statErr, fs.ErrNotExist):
		return fmt.Errorf("command not found: there is no file %.200q", c.Path)
	case errors.Is(err, syscall.ENOENT):
		hint = "; the interpreter in its #! line is missing, or that line ends in CRLF"
	case errors.Is(err, syscall.ENOEXEC):
		hint = "; a script needs a #! line, with nothing before it"
	case errors.Is(err, syscall.EACCES):
		hint = "; is it executable, and may the job's user enter its directory?"
	case errors.Is(err, syscall.E2BIG):
		hint = "; its arguments and environment are more than the system takes"
	case errors.Is(err, syscall.EINVAL):
		hint = "; an argument or a variable may hold a NUL byte"
	}
	return fmt.Errorf("cannot start %.200q: %w%s", c.Argv[0], err, hint)
}
