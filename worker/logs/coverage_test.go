package logs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/titan/titan/wire"
)

func TestASilentAttemptIsToldFromALogThatIsGone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	s := open(t, dir, 100)
	want := func(word string, fences ...uint64) {
		t.Helper()
		for _, fence := range fences {
			if c := s.Read(t.Context(), wire.LogRequest{Fence: fence}); !c.Done || c.Gone != (word == "gone") || c.Silent != (word == "silent") {
				t.Errorf("log %d should be %s: %+v", fence, word, c)
			}
		}
	}
	reopen := func() {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		s = open(t, dir, 100)
	}
	reopen()
	want("gone", 1, 10)

	s.Expect(10)
	slow := s.Begin(wire.LogName{Fence: 11}, nil)
	store(t, s, 12, "")
	want("gone", 9)
	want("silent", 10, 12)

	for fence := uint64(13); fence <= 16; fence++ {
		store(t, s, fence, "text") // the fourth is one too many
	}
	if _, err := slow.Close(); err != nil {
		t.Fatal(err)
	}
	store(t, s, 17, "")
	reopen()
	want("gone", 9, 13)
	want("silent", 11, 17)
	want("kept", 16)

	if err := os.Remove(s.path(16)); err != nil {
		t.Fatal(err)
	}
	want("gone", 16)

	// A folder from a release that kept no range.
	if err := os.Remove(dir + ".range"); err != nil {
		t.Fatal(err)
	}
	reopen()
	want("silent", 17)
}
