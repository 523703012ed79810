package logs

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/titan/titan/wire"
)

func open(t *testing.T, dir string, logBytes int64) *Store {
	t.Helper()
	s, err := Open(dir, Limits{LogBytes: logBytes, TotalBytes: 1 << 20, Count: 3, Age: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func store(t *testing.T, s *Store, fence uint64, text string) {
	t.Helper()
	log := s.Begin(wire.LogName{Fence: fence}, nil)
	_, _ = log.Write([]byte(text))
	if _, err := log.Close(); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, s *Store, fence uint64, lines int) string {
	t.Helper()
	var text []byte
	for request := (wire.LogRequest{Fence: fence, Lines: lines}); ; {
		chunk := s.Read(t.Context(), request)
		if chunk.Error != "" || len(chunk.Data) > wire.MaxChunkBytes {
			t.Fatalf("a chunk of %d bytes: %s", len(chunk.Data), chunk.Error)
		}
		if text = append(text, chunk.Data...); chunk.Done || len(chunk.Data) == 0 {
			return string(text)
		}
		request = wire.LogRequest{Fence: fence, Offset: chunk.Next}
	}
}

func TestALogKeepsItsHalvesWhileLiveAndAfterACrash(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		half := rapid.IntRange(1, 20).Draw(r, "half")
		s := open(t, dir, int64(2*half))
		log := s.Begin(wire.LogName{Fence: 1}, nil)
		defer log.Close()
		want := ""
		for _, piece := range rapid.SliceOf(rapid.StringMatching(`[a-z\n]{0,50}`)).Draw(r, "writes") {
			_, _ = log.Write([]byte(piece))
			want += piece
		}
		if dropped := len(want) - 2*half; dropped > 0 {
			want = fmt.Sprintf("%s\n[titan: %d bytes dropped here, because the log is over its limit]\n%s", want[:half], dropped, want[len(want)-half:])
		}
		for _, reader := range []*Store{s, open(t, dir, 1000)} {
			if got := readAll(t, reader, 1, 0); got != want {
				r.Fatalf("got %q, want %q", got, want)
			}
		}
		if info, err := os.Stat(s.path(1)); (err == nil) != (want != "") || err == nil && info.Size() > int64(headerBytes+2*half) {
			r.Fatalf("the file of %q: %v, %v", want, info, err)
		}
	})
}

func TestLastLines(t *testing.T) {
	long := strings.Repeat("x", 100_000) + "\n"
	for _, c := range []struct {
		limit int64
		text  string
		lines int
		want  string
	}{
		{100, "a\nb\nc\n", 2, "b\nc\n"},
		{100, "a\nb\nc", 1, "c"},
		{100, "a\n\n\n", 2, "\n\n"},
		{100, "a\nb\n", 1 << 62, "a\nb\n"},
		{100, "", 1, ""},
		{8, "1\n2\n3\n4\n5\n6\n7\n", 1, "7\n"},
		{8, "1\n2\n3\n4\n5\n6\n7\n", 5, "\n[titan: 6 bytes dropped here, because the log is over its limit]\n6\n7\n"},
		{1 << 20, long + long + long, 2, long + long},
		{4 << 20, strings.Repeat("x", 3<<20), 10, strings.Repeat("x", wire.MaxChunkBytes)},
	} {
		s := open(t, t.TempDir(), c.limit)
		store(t, s, 1, c.text)
		if got := readAll(t, s, 1, c.lines); got != c.want {
			t.Errorf("last %d of %.20q: got %d bytes, %.80q", c.lines, c.text, len(got), got)
		}
	}
}

func TestFollow(t *testing.T) {
	s := open(t, t.TempDir(), 100)
	synctest.Test(t, func(t *testing.T) {
		log := s.Begin(wire.LogName{Fence: 1}, nil)
		go func() {
			time.Sleep(time.Second)
			_, _ = log.Write([]byte("a\nb\n"))
			time.Sleep(90 * time.Second)
			_, _ = log.Close()
		}()
		start := time.Now()
		request := wire.LogRequest{Fence: 1, Lines: 1, Wait: time.Minute}
		for _, want := range []string{`1s "a\nb\n" false`, `1m1s "" false`, `1m31s "" true`} {
			chunk := s.Read(t.Context(), request)
			if got := fmt.Sprintf("%s %q %t", time.Since(start), chunk.Data, chunk.Done); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			request.Offset, request.Lines = chunk.Next, 0
		}
	})
}

func TestExpiry(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	expect := func(want string) {
		t.Helper()
		entries, _ := os.ReadDir(dir)
		got := ""
		for _, entry := range entries {
			got += strings.TrimSuffix(entry.Name(), suffix)
		}
		if got != want {
			t.Errorf("logs %s are kept, want %s", got, want)
		}
	}
	for fence := range uint64(5) {
		store(t, s, fence, "x")
	}
	expect("234")
	store(t, s, 3, "") // the same fence, from another cluster
	expect("24")
	store(t, s, 5, strings.Repeat("x", 600<<10))
	store(t, s, 6, strings.Repeat("x", 600<<10))
	expect("6")
	open(t, dir, 100).Expire(time.Now().Add(2 * time.Hour))
	expect("")
}

func TestTailsAreMaskedAndOutliveTheDisk(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	log := s.Begin(wire.LogName{Fence: 1}, []string{"hunter2\n"})
	_, _ = log.Write(append(bytes.Repeat([]byte("."), 10_000), " hun"...))
	if tails := s.Tails(false); len(tails) != 1 || len(tails[0].Data) != wire.MaxTailBytes || !bytes.HasSuffix(tails[0].Data, []byte(". ")) {
		t.Errorf("in the middle of a secret: %v", tails)
	}
	if len(s.Tails(false)) != 0 || len(s.Tails(true)) != 1 {
		t.Error("an unchanged tail is sent only when all are asked for")
	}
	_, _ = log.Write([]byte("ter2 hunt"))
	if tail, err := log.Close(); err != nil || !bytes.HasSuffix(tail, []byte(". *** hunt")) || readAll(t, s, 1, 1)[9999:] != ". *** hunt" {
		t.Errorf("at the end: %q, %v", tail[len(tail)-20:], err)
	}

	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	log = s.Begin(wire.LogName{Fence: 2}, nil)
	_, writeErr := log.Write([]byte("last words"))
	if tail, err := log.Close(); writeErr == nil || err == nil || string(tail) != "last words" {
		t.Errorf("without a disk: %v, %q, %v", writeErr, tail, err)
	}
}

func TestMaskingDoesNotDependOnHowOutputIsCut(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,6}`), 1, 3).Draw(r, "secrets")
		m := newMasker(secrets)
		var text, got, want string
		for _, piece := range rapid.SliceOf(rapid.StringMatching(`[aaabbc]{0,9}`)).Draw(r, "writes") {
			text, got = text+piece, got+string(m.write([]byte(piece)))
		}
		got += string(m.flush())
		coveredTo := 0
		for i := range len(text) {
			for _, secret := range secrets {
				if strings.HasPrefix(text[i:], secret) {
					coveredTo = max(coveredTo, i+len(secret))
				}
			}
			if i >= coveredTo {
				want += text[i : i+1]
			} else if !strings.HasSuffix(want, maskText) {
				want += maskText
			}
		}
		if got != want {
			r.Fatalf("%q became %q, want %q", text, got, want)
		}
	})
}

func TestLongLinesOfASecretAreMaskedOnTheirOwn(t *testing.T) {
	m := newMasker([]string{"{\r\nAAAABBBBCCCCDDDD\r\n}\r\n", ""})
	if got := string(m.write([]byte("{ AAAABBBBCCCCDDDD }."))); got != "{ *** }." {
		t.Errorf("got %q", got)
	}
}

func TestALogThatTheStoreLacksOutlastsTheLimitsForAWhile(t *testing.T) {
	s := open(t, t.TempDir()+"/logs", 1<<10)
	s.StartStoring()
	for fence := range uint64(5) {
		store(t, s, fence+1, "text")
	}
	if got := readAll(t, s, 1, 0); got != "text" {
		t.Fatalf("the oldest log is %q", got)
	}
	s.Expire(time.Now().Add(unstoredGrace))
	if packs, _ := s.Packs(time.Now()); len(packs) != 1 || len(packs[0].Spans) != 3 || readAll(t, s, 1, 0) != "" {
		t.Errorf("after the grace there are the packs %+v", packs)
	}
}
