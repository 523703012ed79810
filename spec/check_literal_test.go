package spec_test

import (
	"strings"
	"testing"

	"github.com/titan/titan/spec"
)

func wantWarnings(t *testing.T, source string, want ...string) {
	t.Helper()
	_, warnings, err := spec.ParseWorkflow("w.yaml", []byte(source))
	must(t, err)
	wantProblems(t, &spec.Error{Code: spec.CodeInvalid, Problems: warnings}, want...)
}

func TestAVariableThatStaysLiteralIsWarnedOf(t *testing.T) {
	wantWarnings(t, `params: {ENV: prod}
concurrency: {key: deploy-$ENV}
env: {PATH: "$PATH:/opt/bin"}
defaults: {requirement: $ENV}
on_failure: {command: x, concurrency: {key: "${ENV}"}}
jobs:
  - {id: a, type: gate, message: "Deploy to ${{ params.ENV }}?"}
  - {id: b, command: x, hitl_message: "Keep {{ENV}}?"}
  - {id: c, command: [echo, $ENV], depends_on: b}
  - {id: d, file: d.sh, args: --env=$ENV}
  - {id: e, command: x, dir: out/$TITAN_RUN}
  - {id: f, command: x, each: [a, $ENV]}
  - {id: g, command: x, env: {URL: "https://u:hunter2@$ENV.test"}}`,
		":2: concurrency.key: $ENV is not expanded", ":3: env: $PATH is not", ":4: defaults.requirement: $env is not",
		":5: on_failure.concurrency.key: ${ENV} is not", ":7: … message: ${{ params.ENV }} is not", ":8: … hitl_message: {{ENV}} is not",
		":9: … command: $ENV is not", ":10: … args: $ENV is not", ":11: … dir: $TITAN_RUN is not", ":12: … each: $ENV is not", ":13: … env: $ENV is not")
	wantWarnings(t, `params: {ENV: prod}
jobs:
  - {id: a, type: gate, message: "Spend $5, or 7$?"}
  - {id: b, command: echo $ENV, env: {HASH: $2a$10$abc, PS1: $USER}}
  - {id: c, command: [bash, -ec, $ENV]}
  - {id: d, command: [ssh, host, echo $ENV]}
  - {id: e, command: [docker, ps, --format, "{{.ID}}"]}`)

	_, warnings, err := spec.ParseSchedule("s.yaml", []byte("name: s\ncron: '@daily'\naction: {start: {workflow: w, params: {DAY: $TITAN_SCHEDULED_DATE}}}"))
	must(t, err)
	wantProblems(t, &spec.Error{Code: spec.CodeInvalid, Problems: warnings}, ":3: … $TITAN_SCHEDULED_DATE is not expanded")
}

func TestADefaultThatWinsIsWarnedOf(t *testing.T) {
	wantWarnings(t, `params: {DAY: today}
defaults: {secrets: {PW: db}, env: {DAY: never, USER: u}}
on_failure: {command: x, env: {PW: plain}}
jobs:
  - {id: a, command: x, env: {PW: plain, USER: own}}
  - {id: b, command: x, depends_on: a, inputs: {PW: a.pw}}
  - {id: c, command: x, secrets: {PW: other}}
  - {id: d, type: service, port: 80, command: x, env: {PW: plain}}`,
		":2: defaults.env: DAY is a param too, and this wins", ":3: … the secret wins", ":5: … env: PW … the secret wins", ":6: … inputs: PW … the secret wins")
}

func TestAPathThatChoosesNoPythonIsWarnedOf(t *testing.T) {
	wantWarnings(t, `jobs:
  - {id: a, file: a.py, env: {PATH: /opt/venv/bin}}
  - {id: b, file: a.py}
  - {id: c, command: [python3, a.py], env: {PATH: /opt/venv/bin}}`, ":2: … the worker's PATH")
}

func TestAShebangInACommandIsWarnedOf(t *testing.T) {
	wantWarnings(t, `jobs:
  - {id: a, command: "#!/bin/bash\n[[ -f x ]]"}
  - {id: b, command: "#!/bin/sh -eu\nfalse"}
  - {id: c, command: "#!/usr/bin/env sh\ntrue"}`,
		`:2: … "#!/bin/bash" is ignored … as a list`, `:3: … write "set -eu"`)
}

func TestAKeyThatTitanLacksIsNotTakenForATypo(t *testing.T) {
	for key, want := range map[string]string{"outputs": "$TITAN_OUTPUT", "export": "with env"} {
		_, _, err := spec.ParseWorkflow("w.yaml", []byte("jobs: [{id: a, command: x, "+key+": [y]}]"))
		wantProblems(t, err, want)
	}
}

func TestLineEndsChangeNoFault(t *testing.T) {
	for source, want := range map[string]string{
		"jobs:\n  - id: a\n    command: ! test -f x\n":                        ":3: … drops the !",
		"jobs:\n  - id: a\n    dir: x\n   command: x":                         ":4: … line this up",
		"jobs:\n  - id: a\n    command: caf\xe9":                              ":3: this is not UTF-8",
		"{\"jobs\": [\n{\"id\": \"a\",\n\"command\": \"x\", \"retrys\": 1}]}": ":3: … retries",
	} {
		for _, end := range []string{"\r", "\r\n"} {
			_, _, err := spec.ParseWorkflow("w.yaml", []byte(strings.ReplaceAll(source, "\n", end)))
			wantProblems(t, err, want)
		}
	}
}

func TestAScheduleIsRespelledOnlyForOlderServers(t *testing.T) {
	for given, stored := range map[string]string{
		"0 0 * * friday": "0 0 * * fri", "0 0 0 * January-Sept Tues#2,5L,thursday": "0 0 0 * Jan-Sep Tue#2,5#L,thu",
		"0 0 * April FRIL": "0 0 * Apr FRI#L", " 0  0 * JUL Mon-FRI": " 0  0 * JUL Mon-FRI", "@Weekly": "@Weekly",
	} {
		s := spec.Schedule{Name: "s", Cron: given, Action: spec.Action{Start: &spec.StartAction{Workflow: "w"}}}
		if _, err := s.Validate(); err != nil || s.Cron != stored {
			t.Errorf("%q became %q, %v; want %q", given, s.Cron, err, stored)
		}
	}
}
