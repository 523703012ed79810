package logs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/titan/titan/blob/logpack"
	"github.com/titan/titan/wire"
)

// A worker of format 2 wrote these, so they never change. The store has the first of two lines.
var frozenFiles = map[string]string{
	"logs/7.log": "titanlg1\x00\x00\x00\x00\x00\x00\x00\x32\xff\xff\xff\x23\x95\x30\x54\x00one\ntwo\n",
	"logs/7.log.times": "titanlg1\x00\x00\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xdc\x6a\xcf\xac\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\xdc\x6a\xcf\xb3\xd0",
	"logs.range":    "\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x00",
	"logs.unstored": "\xa1c\x82\xa4name\x85\xa5fence\x07\xa9workspace\x03\xa3job\xa1j\xa6tenant\xa1t\xa3run\xa1r\xa6stored\x91\x82\xa5start\x00\xa3end\x04",
}

func TestFrozenLogFilesKeepTheirMeaning(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "logs"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range frozenFiles {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := open(t, filepath.Join(root, "logs"), 100)
	defer s.Close()

	read := func(fence uint64) wire.LogChunk {
		return s.Read(t.Context(), wire.LogRequest{Fence: fence, Times: true})
	}
	began := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	log, wantTimes := read(7), logpack.Times{{Milli: began}, {Offset: 4, Milli: began + 2000}}
	if times := logpack.DecodeTimes(log.Times); string(log.Data) != "one\ntwo\n" || !slices.Equal(times, wantTimes) {
		t.Errorf("the log is %q, with the times %v", log.Data, times)
	}
	if before, within := read(4), read(5); !before.Gone || !within.Silent {
		t.Errorf("an attempt before the folder's reads %+v, and its first %+v", before, within)
	}

	s.Join("c")
	s.StartStoring()
	if got := s.Unstored(); got != int64(len("two\n"))+1 {
		t.Errorf("the store lacks the second line and the end, yet %d bytes", got)
	}
	name := wire.LogName{Fence: 7, Workspace: 3, Job: "j", Tenant: "t", Run: "r"}
	packs, _ := s.Packs(time.Now())
	if len(packs) != 1 || len(packs[0].Spans) != 1 || packs[0].Spans[0].LogName != name {
		t.Errorf("the store is sent %+v", packs)
	}
}
