package backup

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/blob"
)

func sample(t *testing.T, blobs ...string) (Header, []byte) {
	header := Header{Cluster: "c", Index: 7, TakenAt: time.Unix(1e9, 0).UTC(), Release: "r", Key: "k"}
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, data := range blobs {
		if err := w.Put(t.Context(), blob.Key{Hash: blob.Sum([]byte(data))}, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(header, func(w io.Writer) error {
		_, err := io.WriteString(w, "the\nstate")
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return header, file.Bytes()
}

func read(data []byte) (Header, io.Reader, error) {
	return Open(bytes.NewReader(data), int64(len(data)))
}

func TestRoundTrip(t *testing.T) {
	for start, blobs := range map[string][]string{"titan-backup 1\n{": nil, "titan-backup 2\n0-0-": {"\n", "two\n\nlines"}} {
		want, file := sample(t, blobs...)
		header, body, err := read(file)
		if err != nil {
			t.Fatal(err)
		}
		if state, _ := io.ReadAll(body); header != want || string(state) != "the\nstate" || !bytes.HasPrefix(file, []byte(start)) {
			t.Errorf("read %+v and %q from %q", header, state, file)
		}
	}
}

func TestEveryCutAndChangeIsNoticed(t *testing.T) {
	_, file := sample(t, "a blob")
	for at := range file {
		changed := bytes.Clone(file)
		changed[at] ^= 1
		for _, data := range [][]byte{file[:at], changed} {
			if _, _, err := read(data); err == nil {
				t.Fatalf("accepted %q", data)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	_, file := sample(t)
	for data, want := range map[string]string{
		"":                     "empty",
		"name: workflow\n":     "not made by",
		"titan-backup 3\n{}\n": "newer release",
		string(file[:40]):      "cut short",
		strings.ReplaceAll(string(file), "\n", "\r\n"): "changed after",
	} {
		if _, _, err := read([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q got %v, want %q", data, err, want)
		}
	}
}
