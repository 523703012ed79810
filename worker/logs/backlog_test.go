package logs

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheJournalDropsExpiredLogsWhileTheStoreTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "logs")
		s := open(t, dir, 1<<10)
		defer s.Close()
		s.Join("c")
		s.StartStoring()
		const attempts = 1000
		for fence := range uint64(attempts) {
			store(t, s, fence+1, "line\n")
			time.Sleep(unstoredGrace)
		}
		journal, err := os.ReadFile(dir + ".unstored")
		if err != nil || len(journal) > 20*attempts {
			t.Errorf("the journal of three logs has %d bytes: %v", len(journal), err)
		}
		next := open(t, dir, 1<<10)
		defer next.Close()
		if got, want := next.Unstored(), s.Unstored(); got != want || want == 0 {
			t.Errorf("the next process has %d bytes to send, and this one %d", got, want)
		}
	})
}
