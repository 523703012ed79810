package cli

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestALogInPiecesGivesTheJSONOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragment := rapid.SampledFrom([]string{"a", "\"", "\\", "\n", "\x00", "<", "é", "€", "😀", "\u2028", "\xff", "\xe2", "\xf0\x9f", "\x82"})
		whole := strings.Join(rapid.SliceOf(fragment).Draw(t, "log"), "")
		var got, want strings.Builder
		stream := &logJSON{w: &got}
		for rest := whole; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			if _, err := stream.Write([]byte(rest[:n])); err != nil || len(stream.held) > 3 {
				t.Fatalf("%d bytes are held back: %v", len(stream.held), err)
			}
			rest = rest[n:]
		}
		if err := stream.close(true); err != nil {
			t.Fatal(err)
		}
		err := (&shell{stdout: &want}).printJSON(struct {
			Output   string `json:"output"`
			Complete bool   `json:"complete"`
		}{whole, true})
		if err != nil || got.String() != want.String() {
			t.Fatalf("got %s, want %s: %v", &got, &want, err)
		}
	})
}
