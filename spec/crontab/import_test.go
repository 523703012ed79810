package crontab_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/crontab"
)

const sample = `MAILTO=ops@example.com
GREETING = "hello  there "

# Nightly backup
30 2 * * Sunday	cd /srv && ./backup.sh $(date +\%F) # full
@reboot /usr/bin/agent
0 0 31 2 * /bin/disabled
CRON_TZ=Asia/Tokyo
SHELL=/bin/bash
HOME=/srv/app
@daily A=1 report
`

func options() crontab.Options {
	return crontab.Options{Requirement: []string{"host:Web1"}, Timezone: "Europe/Berlin", Home: "/home/app"}
}

func imported(t *testing.T, text string, o crontab.Options) crontab.Result {
	t.Helper()
	result, err := crontab.Import("tab", []byte(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantParts(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is not in %v", part, got)
		}
	}
}

func TestImport(t *testing.T) {
	o := options()
	o.OnFailure = "page"
	result := imported(t, sample, o)
	if len(result.Entries) != 2 {
		t.Fatalf("got %+v", result.Entries)
	}
	first, second := result.Entries[0], result.Entries[1]
	wantParts(t, asJSON(t, first.Schedule), `"name":"cron-backup-sh-`,
		`"cron":"30 2 * * Sun","timezone":"Europe/Berlin","missed":"skip","paused":true,"action":{"start":{"workflow":"`+first.Workflow.Name)
	wantParts(t, asJSON(t, first.Workflow), `"description":"Nightly backup"`, `"env":{"GREETING":"hello  there ","HOME":"/home/app"}`,
		`./backup.sh $(date +%F) # full","dir":"/home/app","requirement":["host:web1"],"on_lost":"fail"`, `"on_failure":{"command":"page"`)
	wantParts(t, asJSON(t, second), `"name":"cron-report-`, `"timezone":"Asia/Tokyo"`, `"command":["/bin/bash","-c","A=1 report"],"dir":"/srv/app"`)
	wantParts(t, result.Notes, "tab:1: MAILTO", "tab:6: left out: @reboot", "tab:7: left out", "worker's account")

	saved := "\ufeff" + strings.TrimSpace(strings.ReplaceAll(sample, "\n", " \r\n"))
	if got, want := asJSON(t, imported(t, saved, o)), asJSON(t, result); got != want {
		t.Errorf("with a BOM, trailing blanks and CRLF:\ngot  %s\nwant %s", got, want)
	}
}

func TestNamesDependOnTheEntryAlone(t *testing.T) {
	alone := imported(t, "@daily a", options()).Entries
	among := imported(t, "@hourly a\n@daily a\n@daily a", options()).Entries
	name := alone[0].Schedule.Name
	if among[0].Schedule.Name == name || among[1].Schedule.Name != name || among[2].Schedule.Name != name+"-2" {
		t.Errorf("%s, and then %s", name, asJSON(t, among))
	}
}

func TestAPercentSignStartsTheInput(t *testing.T) {
	result := imported(t, `* * * * * cat; echo 5\%%it's $HOME%100\% \n`, options())
	argv := result.Entries[0].Workflow.Jobs[0].Command.Argv
	out, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).Output()
	if want := "it's $HOME\n100% \\n\n5%\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
	wantParts(t, result.Notes, "unescaped %")
}

func TestASystemCrontab(t *testing.T) {
	o := options()
	o.System, o.Home = true, ""
	result := imported(t, "17 22-2\t* * *\tno-such-account    run-parts /etc/cron.hourly\n", o)
	wantParts(t, asJSON(t, result.Entries), `"command":"run-parts /etc/cron.hourly","dir":"/home/no-such-account"`)
	wantParts(t, result.Notes, "--user no-such-account", "taken for the home folder", "22-2 wraps")
	_, err := crontab.Import("tab", []byte("@daily /bin/job now"), o)
	wantParts(t, err, "a user and a command")
}

func TestLineEndsChangeNothing(t *testing.T) {
	if got, want := asJSON(t, imported(t, strings.ReplaceAll(sample, "\n", "\r"), options())), asJSON(t, imported(t, sample, options())); got != want {
		t.Errorf("with bare CR:\ngot  %s\nwant %s", got, want)
	}
}

func TestAUserColumnIsNoticed(t *testing.T) {
	for command, want := range map[string]string{
		"www-data true": "refused", "root true": "refused", "nobody /opt/job": "refused",
		"postgres vacuumdb -a": "noted", "http https://example.com/ping": "noted", "tomcat restart": "noted",
		"deploy /srv/app/run": "noted", "no-such-account true": "noted", "git cd /srv && ./gc": "noted", "app php artisan": "noted",
		"php8.2 /var/www/cron.php": "", "postgres -D /data": "", "cat /etc/hosts": "", "report > /tmp/out": "", "cd /srv && x": "",
		"no-such-program nightly": "", "/opt/job /tmp": "", "backup": "",
	} {
		got := ""
		if result, err := crontab.Import("tab", []byte("*/5 * * * * "+command), options()); strings.Contains(fmt.Sprint(err), "--system") {
			got = "refused"
		} else if strings.Contains(fmt.Sprint(result.Notes), "--system") {
			got = "noted"
		}
		if got != want {
			t.Errorf("%s is %q, want %q", command, got, want)
		}
	}
}

func TestARangeThatWrapsIsNotedHoweverItIsSpelled(t *testing.T) {
	for days, wraps := range map[string]bool{
		"* fri-mon": true, "* Friday-1": true, "* 5-MON": true, "nov-feb *": true, "* sun-thu": false, "* fri-7": false, "feb-nov 5L": false,
	} {
		if notes := fmt.Sprint(imported(t, "0 0 * "+days+" true", options()).Notes); strings.Contains(notes, "wraps around") != wraps {
			t.Errorf("%s: %s", days, notes)
		}
	}
}

func TestEveryFaultIsNamed(t *testing.T) {
	_, err := crontab.Import("tab", []byte("@daily a\nCRON_TZ=Mars\n61 * * * * a\n* * * * *\n0 * * * * * a\n@daily root a\nTITAN_X=1\n@daily a"), crontab.Options{})
	wantParts(t, err, "--requirement", "tab:1: no CRON_TZ", "tab:2: CRON_TZ: unknown", `tab:3: cron expression "61`,
		"tab:4: this is neither", "tab:5: there are more", "tab:6: \"root\"", "tab:8: env: TITAN_X is reserved")
}

// FuzzImport checks that every entry can be written as files and read back.
func FuzzImport(f *testing.F) {
	f.Add(sample, false)
	f.Add("*/5 * * * * root ! test -x a || b %in%put\\", true)
	f.Fuzz(func(t *testing.T, text string, system bool) {
		o := options()
		o.System = system
		result, _ := crontab.Import("tab", []byte(text), o)
		for _, e := range result.Entries {
			workflowFile, workflowErr := e.Workflow.YAML()
			scheduleFile, scheduleErr := e.Schedule.YAML()
			if workflowErr != nil || scheduleErr != nil {
				t.Fatal(workflowErr, scheduleErr)
			}
			w, _, workflowErr := spec.ParseWorkflow("", workflowFile)
			s, _, scheduleErr := spec.ParseSchedule("", scheduleFile)
			if asJSON(t, w) != asJSON(t, e.Workflow) || asJSON(t, s) != asJSON(t, e.Schedule) {
				t.Fatalf("%s\n%s\n%v, %v", workflowFile, scheduleFile, workflowErr, scheduleErr)
			}
		}
	})
}
