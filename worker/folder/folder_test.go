package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARestartKeepsTheIDAndASecondUserIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	first, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "in use by another worker") {
		t.Errorf("second user: %v", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	second, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if second.ID != first.ID || first.Boot != 1 || second.Boot != 2 {
		t.Errorf("first %+v, second %+v", first, second)
	}
}

func TestIdentityFiles(t *testing.T) {
	for content, want := range map[string]string{
		`{"format":1,"id":"A","boot":4}`: "",
		`{"format":2,"id":["A"]}`:        "upgrade titan",
		`{"format":1,"i`:                 "damaged",
		``:                               "damaged",
	} {
		dir := t.TempDir()
		file := filepath.Join(dir, "worker.json")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Open(dir)
		if want == "" {
			if err != nil || f.ID != "A" || f.Boot != 5 || f.Close() != nil {
				t.Errorf("%s: %+v, %v", content, f, err)
			}
			continue
		}
		if after, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("%s: %v, and the file holds %s", content, err, after)
		}
	}
}
