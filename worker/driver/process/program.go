package process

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

	"github.com/titan/titan/execution"
	"github.com/titan/titan/worker/driver"
)

// defaultPath is searched when a job has no PATH, and after the worker's own.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// findProgram returns the path and the arguments to execute. What Titan has picked to
// run a job with is looked for where the worker says, and what the job names where
// the job says.
func (d *Driver) findProgram(task *driver.Task, dir string, env []string) (path string, argv []string, err error) {
	name, argv := task.Argv[0], task.Argv
	if strings.Contains(name, "/") {
		return name, argv, nil
	}
	picked := slices.Contains(task.Env, driver.PickedMark)
	if !picked || name == "python3" {
		path = search(name, dir, pathOf(env))
	}
	if picked && !inVirtualEnvironment(path) || path == "" && looksPicked(task.Spec) {
		if path = search(name, "", pathOf(d.inherited.pairs)+":"+defaultPath); path == "" {
			return "", nil, fmt.Errorf("command not found: %q is not in the PATH of worker %s; install it there, or name a program in command", name, d.config.Worker)
		}
		if name == "python3" {
			// Python looks for its own name in the job's PATH, and takes the libraries of what it finds.
			argv = slices.Concat([]string{path}, argv[1:])
		}
	}
	switch {
	case path != "":
		return path, argv, nil
	case strings.ContainsAny(name, " \t"):
		return "", nil, fmt.Errorf("command not found: %.200q; a list is executed directly, so give each argument an element of its own", name)
	}
	return "", nil, fmt.Errorf("command not found: %.200q is not in the PATH of the job", name)
}

// inVirtualEnvironment reports whether a Python is that of a venv or of conda.
// A job that puts one on its PATH has chosen it, and needs its packages.
func inVirtualEnvironment(python string) bool {
	return python != "" && slices.ContainsFunc([]string{"pyvenv.cfg", "conda-meta"}, func(sign string) bool {
		_, err := os.Stat(filepath.Join(python, "..", "..", sign))
		return err == nil
	})
}

// looksPicked recognizes what a command string and a file become, for the jobs
// that an older leader compiled and left unmarked.
func looksPicked(a *execution.Spec) bool {
	shipped := func(i int, extension string) bool {
		return len(a.Bundles) > 0 && a.Dir != "" && len(a.Argv) > i && strings.HasPrefix(a.Argv[i], "./") && strings.HasSuffix(a.Argv[i], extension)
	}
	switch a.Argv[0] {
	case "sh":
		return len(a.Argv) == 3 && a.Argv[1] == "-c"
	case "bash":
		return shipped(1, ".sh")
	case "python3":
		return shipped(2, ".py") && a.Argv[1] == "-u"
	}
	return false
}

func pathOf(env []string) string {
	for _, pair := range env {
		if path, found := strings.CutPrefix(pair, "PATH="); found {
			return path
		}
	}
	return defaultPath
}

// search returns the first program of that name in a PATH, or nothing. Relative
// folders start at dir, and are passed over without one.
func search(name, dir, folders string) string {
	for folder := range strings.SplitSeq(folders, ":") {
		path := filepath.Join(within(dir, folder), name)
		var stat syscall.Stat_t
		if filepath.IsAbs(path) && syscall.Stat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG && stat.Mode&0o111 != 0 {
			return path
		}
	}
	return ""
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// explainStart says why a command did not start. The system gives one number for
// the directory, the program and its interpreter alike.
func explainStart(c *command, err error) error {
	if info, statErr := os.Stat(c.dir); statErr != nil || !info.IsDir() {
		return fmt.Errorf("cannot enter the directory %s: %w", c.dir, cmp.Or(errors.Unwrap(statErr), error(syscall.ENOTDIR)))
	}
	hint := ""
	switch _, statErr := os.Stat(within(c.dir, c.path)); {
	case errors.Is(statErr, fs.ErrNotExist):
		return fmt.Errorf("command not found: there is no file %.200q", c.path)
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
	return fmt.Errorf("cannot start %.200q: %w%s", c.argv[0], err, hint)
}
