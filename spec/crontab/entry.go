package crontab

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/cron"
)

var (
	// Cron reads three letters of a month or a day, and passes over the rest.
	longName   = regexp.MustCompile(`([A-Za-z]{3})[A-Za-z]+`)
	valueRange = regexp.MustCompile(`(\d+|[A-Za-z]{3})-(\d+|[A-Za-z]{3})`)
	notInName  = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

func (m *importer) readEntry(line string) {
	// Blanks at the end mean nothing unless they are escaped, or are input.
	trimmed := strings.TrimRight(line, " \t")
	if _, _, hasInput := splitCommand(trimmed); !hasInput && !strings.HasSuffix(trimmed, `\`) {
		line = trimmed
	}
	expression, rest := cutWords(line, 1)
	if line[0] != '@' {
		expression, rest = cutWords(line, 5)
		if parsed, err := cron.Parse(expression, ""); err == nil {
			expression = parsed.String()
		}
		expression = longName.ReplaceAllString(expression, "$1")
	}
	var account string
	if m.System {
		account, rest = cutWords(rest, 1)
	}
	program, _ := cutWords(rest, 1)
	switch {
	case rest == "" && !m.System:
		m.fail("this is neither NAME=VALUE nor five time fields and a command")
	case m.System && (rest == "" || !userName.MatchString(account)):
		m.fail("with --system an entry is five time fields, a user and a command")
	case program == "*" || program == "?":
		m.fail("there are more than five time fields: a crontab has no seconds or years")
	case !m.System && isAccount(rest):
		m.fail("%q looks like the user of a system crontab: import it with --system", program)
	case strings.EqualFold(expression, "@reboot"):
		m.note("left out: @reboot has no meaning in a cluster; run it as a service, or from the machine's init system")
	case m.checkTime(expression):
		if !m.System && mayBeAccount(rest) {
			m.note("%.60q is taken for the program to run: if it is the user of a system crontab, import the file with --system", program)
		}
		m.add(expression, account, rest)
	}
}

// cutWords returns the first n words, joined by single spaces, and what follows.
func cutWords(text string, n int) (head, rest string) {
	var words []string
	for ; n > 0 && text != ""; n-- {
		end := strings.IndexAny(text+" ", " \t")
		words, text = append(words, text[:end]), strings.TrimLeft(text[end:], " \t")
	}
	return strings.Join(words, " "), text
}

func (m *importer) checkTime(expression string) bool {
	_, err := cron.Parse(expression, "")
	switch {
	case errors.Is(err, cron.ErrNeverFires):
		m.note("left out: %s never fires", expression)
		return false
	case err != nil:
		m.fail("%v", err)
		return false
	case m.zone == "" && m.Timezone == "":
		if !m.askedTZ {
			m.fail("no CRON_TZ stands above this entry: give the zone of the machine that it ran on, as in --timezone Europe/Berlin")
		}
		m.askedTZ = true
		return false
	}
	for _, bounds := range valueRange.FindAllStringSubmatch(expression, -1) {
		low, lowKnown := numberOf(bounds[1])
		if high, highKnown := numberOf(bounds[2]); lowKnown && highKnown && low > high {
			m.note("the range %s wraps around under Titan, which few crons do: check that this is meant", bounds[0])
		}
	}
	return true
}

// numberOf returns the number that a bound of a range stands for.
func numberOf(bound string) (int, bool) {
	bound = strings.ToLower(bound)
	if day := slices.Index(strings.Fields("sun mon tue wed thu fri sat"), bound); day >= 0 {
		return day, true
	}
	if month := slices.Index(strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"), bound); month >= 0 {
		return month + 1, true
	}
	n, err := strconv.Atoi(bound)
	return n, err == nil
}

func (m *importer) add(expression, account, command string) {
	zone := cmp.Or(m.zone, m.Timezone)
	name := m.name(command, expression, zone, account)
	options := spec.JobOptions{Dir: m.home(account), Requirement: m.Requirement, OnLost: spec.OnLostFail}
	e := Entry{
		Line: m.line,
		Schedule: spec.Schedule{
			Name: name, Cron: expression, Timezone: zone, Missed: spec.MissedSkip, Paused: true,
			Action: spec.Action{Start: &spec.StartAction{Workflow: name}},
		},
		Workflow: spec.Workflow{
			Name: name, Description: m.comment, Env: maps.Clone(m.env),
			Jobs: []spec.Job{{ID: "main", Command: m.command(command), JobOptions: options}},
		},
	}
	e.Workflow.Env["HOME"] = options.Dir
	if m.OnFailure != "" {
		// Any worker would do for a notice, but the command may need this machine.
		e.Workflow.OnFailure = &spec.Job{Command: spec.Command{Shell: m.OnFailure}, JobOptions: spec.JobOptions{Requirement: m.Requirement}}
	}
	if account != "" {
		m.note("the user %s is not carried over: the job runs as its worker's account, so place it on a worker started with --user %[1]s", account)
	}
	if m.recordProblems(e.Workflow.Validate()) && m.recordProblems(e.Schedule.Validate()) {
		m.result.Entries = append(m.result.Entries, e)
	}
}

// recordProblems gives the outcome of a validation the line in hand.
func (m *importer) recordProblems(warnings []spec.Problem, err error) bool {
	for _, warning := range warnings {
		// A $ in a variable is noted once, on the line that sets it.
		if !strings.HasPrefix(warning.Message, "env: ") {
			m.note("%s", warning.Message)
		}
	}
	if refusal, ok := errors.AsType[*spec.Error](err); ok && len(refusal.Problems) > 0 {
		for _, problem := range refusal.Problems {
			m.fail("%s", problem.Message)
		}
	} else if err != nil {
		m.fail("%v", err)
	}
	return err == nil
}

// name is the prefix, the command's program and a hash of what sets the entry
// apart. The same line on another machine has another requirement.
func (m *importer) name(command string, rest ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", command, rest, m.Requirement))
	name := fmt.Sprintf("%s-%.40s-%x", m.Prefix, programOf(command), sum[:4])
	if m.names[name]++; m.names[name] > 1 {
		m.note("this entry repeats an earlier one, so its command runs twice, as under cron")
		return fmt.Sprintf("%s-%d", name, m.names[name])
	}
	return name
}

// programOf picks a word of a command to know it by.
func programOf(command string) string {
	for part := range strings.FieldsFuncSeq(command, func(c rune) bool { return strings.ContainsRune("&|;(){}", c) }) {
		words := strings.Fields(part)
		if len(words) == 0 || words[0] == "cd" || words[0] == "test" || words[0] == "[" || words[0] == "." {
			continue
		}
		for _, word := range words {
			if slug := strings.Trim(notInName.ReplaceAllString(path.Base(word), "-"), "-"); slug != "" && !strings.Contains(word, "=") {
				return slug
			}
		}
	}
	return "job"
}

func (m *importer) home(account string) string {
	if home := cmp.Or(m.env["HOME"], m.Home, m.homes[account]); home != "" {
		return home
	}
	home := "/"
	if account == "" {
		if own, err := os.UserHomeDir(); err == nil {
			home = own
		}
	} else if found, err := user.Lookup(account); err == nil {
		home = found.HomeDir
	} else {
		home = "/home/" + account
	}
	m.note("the job starts in %s, taken for the home folder: set HOME in the crontab if the worker has another", home)
	m.homes[account] = home
	return home
}
