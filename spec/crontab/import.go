package crontab

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/cron"
	"github.com/titan/titan/spec/internal/textfile"
)

const (
	maxFileBytes = 1 << 20
	maxEntries   = 10_000
	// Every entry gets a copy of the variables above it.
	maxVariables = 100
	maxFaults    = 100
)

// Options holds what a crontab leaves to the machine that it is on.
type Options struct {
	// Requirement names the workers that run the jobs, such as host:web1. It
	// must be given; "general" means any worker.
	Requirement []string
	// Timezone is that of the entries with no CRON_TZ above them. It must be
	// given if there are any.
	Timezone string
	// System says that each entry has a user between its time and its command.
	System bool
	// OnFailure is a shell command to run when a job fails, in place of MAILTO.
	OnFailure string
	// Home is the folder that jobs start in, unless the file sets HOME. It
	// defaults to the home folder, on this machine, of the entry's user or of
	// the caller.
	Home string
	// Prefix starts every name. It defaults to "cron".
	Prefix string
}

// Result is an imported crontab.
type Result struct {
	Entries []Entry
	// Notes name what was left out or will behave differently.
	Notes []spec.Problem
}

// Entry is one line of a crontab: a paused schedule and the one-job workflow that
// it starts. They share a name, which comes from the line's content, so that
// importing a file again gives the same names.
type Entry struct {
	Line     int
	Schedule spec.Schedule
	Workflow spec.Workflow
}

// importer holds what the lines so far have set.
type importer struct {
	Options
	file    string
	line    int
	comment string
	env     map[string]string
	zone    string
	names   map[string]int
	homes   map[string]string
	askedTZ bool
	faults  []spec.Problem
	result  Result
}

// Import reads a crontab. File names it in messages. If a line cannot be read
// nothing is imported, and the error is a *spec.Error that lists every such line.
func Import(file string, data []byte, o Options) (Result, error) {
	if len(data) > maxFileBytes {
		return Result{}, spec.Errorf(spec.CodeTooLarge, "the crontab is over the limit of %d MiB", maxFileBytes>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return Result{}, spec.Errorf(spec.CodeInvalid, "%s is not text: save the file as UTF-8", file)
	}
	m := &importer{Options: o, file: file, env: map[string]string{}, names: map[string]int{}, homes: map[string]string{}}
	m.checkOptions()
	for line := range strings.Lines(string(text)) {
		m.line++
		m.read(strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t"))
		if len(m.result.Entries) > maxEntries || len(m.env) > maxVariables {
			return Result{}, spec.Errorf(spec.CodeTooLarge, "the crontab is over the limit of %d entries and %d variables", maxEntries, maxVariables)
		}
	}
	m.line = 0
	if len(m.faults) > 0 {
		return Result{}, &spec.Error{Code: spec.CodeInvalid, Message: "the crontab cannot be imported", Problems: m.faults}
	}
	m.noteGeneralChanges()
	return m.result, nil
}

func (m *importer) fail(format string, args ...any) {
	if len(m.faults) < maxFaults {
		m.faults = append(m.faults, spec.Problem{File: m.file, Line: m.line, Message: fmt.Sprintf(format, args...)})
	}
}

func (m *importer) note(format string, args ...any) {
	m.result.Notes = append(m.result.Notes, spec.Problem{File: m.file, Line: m.line, Message: fmt.Sprintf(format, args...)})
}

func (m *importer) checkOptions() {
	if len(m.Requirement) == 0 {
		m.fail("say where the jobs run: --requirement host:NAME for one worker, a tag for several, or general for any")
	}
	if _, err := cron.Parse("@daily", m.Timezone); err != nil {
		m.fail("--timezone: %v", err)
		m.Timezone = "UTC"
	}
	if m.Prefix == "" {
		m.Prefix = "cron"
	}
}

var assignment = regexp.MustCompile(`^([^\s=@*0-9][^\s=]*)[ \t]*=[ \t]*(.*?)[ \t]*$`)

func (m *importer) read(line string) {
	comment := ""
	switch {
	case line == "":
	case strings.ContainsRune(line, 0):
		m.fail("the line holds a NUL: save the file as UTF-8")
	case line[0] == '#':
		comment = strings.ToValidUTF8(strings.TrimSpace(strings.TrimLeft(line, "#")), "?")
	case !utf8.ValidString(line):
		m.fail("this is not UTF-8 text: save the file as UTF-8")
	default:
		if parts := assignment.FindStringSubmatch(line); parts != nil {
			m.assign(parts[1], unquote(parts[2]))
		} else {
			m.readEntry(line)
		}
	}
	m.comment = comment
}

func unquote(value string) string {
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : n-1]
	}
	return value
}

func (m *importer) assign(name, value string) {
	switch name {
	case "CRON_TZ":
		if _, err := cron.Parse("@daily", value); err != nil {
			m.fail("CRON_TZ: %v", err)
			value = "UTC"
		}
		m.zone = value
		return
	case "MAILTO":
		if value != "" && m.OnFailure == "" {
			m.note("MAILTO is not carried over: Titan sends no mail; give --on-failure a command that tells %s", value)
		} else if value != "" {
			m.note("MAILTO is replaced by --on-failure, which runs when a job fails, not whenever it prints")
		}
		return
	case "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING":
		m.note("%s is not carried over: Titan sends no mail", name)
		return
	case "RANDOM_DELAY", "START_HOURS_RANGE":
		m.note("%s is not carried over: set jitter on the schedules that need it", name)
		return
	case "TZ":
		m.note("TZ reaches the jobs but does not set when they fire, as under Debian's cron: that is CRON_TZ or --timezone")
	}
	if strings.Contains(value, "$") {
		m.note("the $ in %s is not expanded, here or by cron", name)
	}
	m.env[name] = value
}

func (m *importer) noteGeneralChanges() {
	if len(m.result.Entries) == 0 {
		m.note("the crontab has no entry to import")
		return
	}
	m.note("jobs run as the worker's account and inherit its environment and PATH, where cron gives them almost none")
	m.note("output is kept for titan job logs and is not mailed")
}
