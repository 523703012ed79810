package bundle

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/internal/shebang"
)

const (
	// headBytes is how much of a script is looked at. Linux reads a quarter of
	// that for the #! line.
	headBytes   = 1024
	maxWarnings = 100
)

// interpreter runs the scripts with one extension, whatever their #! line says.
type interpreter struct {
	command string
	// serves lists the #! lines that it does justice to.
	serves []string
}

var interpreters = map[string]interpreter{
	".sh": {"bash", []string{"bash", "sh"}},
	".py": {"python3 -u", []string{"python3", "python3 -u", "python", "python -u"}},
}

// Warnings lists the scripts of a valid workflow, as its bundle holds them, that
// will not run as they are written. It returns none for a bundle that List refuses.
func Warnings(data []byte, w *spec.Workflow) []spec.Problem {
	return new(ScriptCache).Warnings("", data, w)
}

// firstLines is what warnings need of a bundle.
type firstLines struct {
	// byFile holds only the lines that can cause one.
	byFile map[string][]byte
	links  tree
	bytes  int
}

func readFirstLines(data []byte) firstLines {
	contents, err := check(data)
	if err != nil {
		return firstLines{}
	}
	return contents.lines
}

// add notes an entry that begins with head, and returns how much of that it keeps.
func (l *firstLines) add(e entry, head []byte) int {
	const entryOverhead = 128
	if e.isLink() {
		l.links[e.name] = e
		l.bytes += entryOverhead + len(e.name) + len(e.target)
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if _, _, found := shebang.Parse(string(line)); !found && !bytes.ContainsRune(line, '\r') {
		return 0
	}
	l.byFile[e.name] = bytes.Clone(line)
	l.bytes += entryOverhead + len(e.name) + len(line)
	return len(line)
}

func (l firstLines) warnings(names []string) (warnings []spec.Problem) {
	for _, name := range names {
		if fault := scriptFault(name, l.byFile[l.links.follow(name)]); fault != "" && len(warnings) < maxWarnings {
			warnings = append(warnings, spec.Problem{File: name, Line: 1, Message: fault})
		}
	}
	return warnings
}

// follow returns the path that name leads to through the links in t.
func (t tree) follow(name string) string {
	const maxLinks = 40 // as many as Linux follows
	for range maxLinks {
		link, ok := t.blocker(name)
		if !ok {
			if link, ok = t[name]; !ok {
				break
			}
		}
		name = path.Join(path.Dir(link.name), link.target, name[len(link.name):])
	}
	return name
}

func scriptFault(name string, head []byte) string {
	ext := path.Ext(name)
	line, asked, found := shebang.Parse(string(head))
	// Python takes any line ends. A shell, and the kernel on a #! line, do not.
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 && head[end] == '\r' && (ext == ".sh" || found && ext != ".py") {
		return "the lines end with a carriage return, which is read as a part of the command: save the script with Unix line ends"
	}
	runner, chosen := interpreters[ext]
	if !found || !chosen || slices.Contains(runner.serves, asked) {
		return ""
	}
	fix := fmt.Sprintf("to have it obeyed, take %s off the file's name and make it executable", ext)
	if shell, options, _ := strings.Cut(asked, " "); ext == ".sh" && slices.Contains(runner.serves, shell) && shebang.CanSet(options) {
		fix = fmt.Sprintf(`write "set %s" below it and take the options off this line; or, %s`, options, fix)
	}
	return fmt.Sprintf("%.100q is ignored, since a %s file runs under %s: %s", line, ext, runner.command, fix)
}
