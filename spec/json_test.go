package spec_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "1m30s", "1h30m": "1h30m", "2d": "48h", "1.5d": "36h", "1d12h30s": "36h0m30s", "600": "10m", "0.25": "250ms", "0": "0s", "010": "10s",
		"": "", "-1s": "", "1:30": "", "1w": "", "1d-1h": "", "1e3": "", "d": "", "1d5": "", "200000d": "", "99999999999": "",
	} {
		d, err := spec.ParseDuration(text)
		if (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, d, err, want)
		}
	}
}

func TestJSONForms(t *testing.T) {
	for fields, want := range map[string]string{
		`"command":"a\n\"b\""`:          `"command":"a\n\"b\""`,
		`"command":["sleep", 1.50]`:     `"command":["sleep","1.50"]`,
		`"each":[1, "b", {"c": [2]}]`:   `"each":["1","b","{\"c\":[2]}"]`,
		`"each":{"range": 0}`:           `"each":[]`,
		`"delay":1.5,"timeout":"2d"`:    `"delay":"1.5s","timeout":"48h"`,
		`"max_losses":2,"command":null`: `"max_losses":2`,
		`"command":{}`:                  "",
		`"each":""`:                     "",
		`"each":{"count":1}`:            "",
		`"delay":-1`:                    "",
		`"max_losses":-1`:               "",
	} {
		var j spec.Job
		err := json.Unmarshal([]byte("{"+fields+"}"), &j)
		if (err != nil) != (want == "") || err == nil && asJSON(t, j) != "{"+want+"}" {
			t.Errorf("%s: got %s, %v; want %s", fields, asJSON(t, j), err, want)
		}
	}
}

func TestCheckName(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "0.a_B-c": true, strings.Repeat("a", 128): true,
		"": false, "-a": false, "..": false, "a/b": false, "a@1": false, "é": false, "a\n": false, strings.Repeat("a", 129): false,
	} {
		if err := spec.CheckName("run", name); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}
