package runner

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
)

func TestParseOutputs(t *testing.T) {
	full := "k=" + strings.Repeat("x", spec.MaxValueBytes-2)
	wrapped, digest := strings.Repeat("A", 76), strings.Repeat("0f", 32)
	token := strings.Repeat("Zq7x", 16)
	for text, want := range map[string]string{
		"b=1\na=x=y\nb=2\nc=\n":                                "a=x=y|b=2|c=",
		"\ufeffa=1\r\n\r\nb= 2 ":                               "a=1|b= 2 ",
		"a-b=1\na=2\n":                                         "a=2|a-b=1",
		full + "\n" + full + "\n":                              full,
		full + "x\n":                                           "error: over the limit of 64 KiB",
		"a=1\nsecond line\n":                                   "error: line 2 of TITAN_OUTPUT is not key=value",
		"a<<END\none\n\nb=2\n END\nEND\nc=x<<y\n":              "a=one\n\nb=2\n END|c=x<<y",
		"a<<E=\r\none\r\nE=\r\nb<<E\nE":                        "a=one|b=",
		"a<<END\none\nEND\n\nnonsense":                         "error: line 5 of",
		"a=1\nb<<END\none\nEND2\n":                             "error: begins on line 2 of TITAN_OUTPUT does not end",
		"a<<\n\n":                                              "error: does not end",
		"<<END\nEND":                                           "error: not key=value",
		"a.b<<END\nEND":                                        "error: has a dot",
		"a<<END\n" + full + "x\nEND":                           "error: over the limit",
		"blob=" + wrapped + "\nAAAAAAAAAA==\n":                 "error: line 2 of TITAN_OUTPUT is not key=value; a value must be on one line",
		"blob=" + wrapped + "\nAAA=\n":                         "error: line 2",
		"url=data:;base64," + wrapped[:63] + "z\nAA==\n":       "error: line 2",
		"a=" + wrapped + "\nb=\nlog=\n":                        "a=" + wrapped + "|b=|log=",
		"a=" + digest + "\nlog=\n":                             "a=" + digest + "|log=",
		"token=" + token + "\nmsg=\n":                          "msg=|token=" + token,
		"token=" + token + "\nresults=\n":                      "results=|token=" + token,
		"token=" + token + "\nTAG=\nb=" + token + "\nURLPATH=": "TAG=|URLPATH=|b=" + token + "|token=" + token,
		"a=" + wrapped + "\nnewTags=\n":                        "a=" + wrapped + "|newTags=",
		"path=/srv/a." + token + "\nxY0=\n":                    "path=/srv/a." + token + "|xY0=",
		"blob=" + token + "\nxY0=\n":                           "error: line 2",
		"blob=" + token + "\nmg==\n":                           "error: line 2",
		"=1":                                                   "error: not key=value",
		"a.b=1":                                                "error: has a dot",
		"\xff\xfea\x00=\x001\x00":                              "error: UTF-8",
	} {
		outputs, err := parseOutputs(text)
		if message, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("%.30q: got %v, want %s", text, err, message)
			}
		} else if got := strings.Join(outputs, "|"); got != want || err != nil {
			t.Errorf("%.30q: got %.30q, %v", text, got, err)
		}
	}
}

func TestRandomDataThatWasWrappedIsRefused(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 2000 {
		data := make([]byte, 64+i%2*16) // padded with two signs, and with one
		_, _ = random.Read(data)
		text := base64.StdEncoding.EncodeToString(data)
		if outputs, err := parseOutputs("blob=" + text[:76] + "\n" + text[76:] + "\n"); err == nil {
			t.Fatalf("took %q", outputs)
		}
	}
}
