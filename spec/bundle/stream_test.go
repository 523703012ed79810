package bundle_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func TestAStreamIsThePackedBundleAndItsOutlineSaysTheSame(t *testing.T) {
	long := "#!/bin/bash -e\n" + strings.Repeat("echo a line\n", 1000)
	root := folder(t, map[string]string{"bin/long.sh": long, "dos.sh": "echo\r\n", "empty": "", "data/\xff.txt": "text"})
	must(t, os.Symlink("bin", filepath.Join(root, "link")))
	w := &spec.Workflow{Jobs: []spec.Job{{File: "link/long.sh"}, {File: "dos.sh"}}}
	data, err := bundle.PackWorkflow(root, w)
	must(t, err)
	files, err := bundle.List(data)
	must(t, err)
	warnings := bundle.Warnings(data, w)

	var stream, outline bytes.Buffer
	written, err := bundle.WriteWorkflow(&stream, root, w)
	must(t, err)
	if !bytes.Equal(stream.Bytes(), data) {
		t.Fatal("the stream has other bytes, so an unchanged project would get another hash")
	}
	dir := t.TempDir()
	extracted, err := bundle.Extract(iotest.OneByteReader(&stream), dir)
	must(t, err)
	if got, _ := os.ReadFile(filepath.Join(dir, "link/long.sh")); string(got) != long {
		t.Errorf("the script arrived with %d bytes of %d", len(got), len(long))
	}
	must(t, extracted.WriteOutline(&outline))
	outlined, err := bundle.Inspect(&outline)
	must(t, err)
	for name, c := range map[string]*bundle.Contents{"written": written, "extracted": extracted, "outlined": outlined} {
		if got := c.Warnings(w); !slices.Equal(c.Files(), files) || len(got) != 2 || !reflect.DeepEqual(got, warnings) || c.Large() {
			t.Errorf("%s: files %q, warnings %v, large %v", name, c.Files(), got, c.Large())
		}
	}
}

func TestABundleIsLargeWhenListRefusesIt(t *testing.T) {
	var deep []tar.Header
	for i := range 50 {
		deep = append(deep, file(strconv.Itoa(i)+strings.Repeat("/d", 500)))
	}
	data := archive(t, deep...)
	contents, err := bundle.Inspect(bytes.NewReader(data))
	must(t, err)
	if _, err := bundle.List(data); err == nil || !contents.Large() {
		t.Errorf("List said %v, and Large %v", err, contents.Large())
	}
}

func TestInspectRefusesBeforeItHasReadOn(t *testing.T) {
	var deep []tar.Header
	for i := range 210 {
		deep = append(deep, file(strconv.Itoa(i)+strings.Repeat("/d", 500)))
	}
	for reason, data := range map[string][]byte{"4 GiB": archive(t, tar.Header{Name: "huge", Size: 1 << 40}), "100000 files": archive(t, deep...)} {
		endless := rand.NewChaCha8([32]byte{})
		_, err := bundle.Inspect(io.MultiReader(bytes.NewReader(data), endless))
		wantRefusal(t, err, spec.CodeTooLarge, reason)
	}
}

func TestAFailingSourceIsNotADamagedArchive(t *testing.T) {
	data, cut := archive(t, file("a")), errors.New("the connection broke")
	for _, n := range []int{0, len(data) / 2, len(data)} {
		if _, err := bundle.Inspect(io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(cut))); !errors.Is(err, cut) {
			t.Errorf("cut at %d: %v", n, err)
		}
	}
}

func TestExtractDoesNotWriteThroughALinkOfTheSameBundle(t *testing.T) {
	dir := t.TempDir()
	_, err := bundle.Extract(bytes.NewReader(archive(t, file("real/a"), link("l", "real"), file("l/b"))), dir)
	if _, missing := os.Lstat(filepath.Join(dir, "real/b")); err == nil || missing == nil {
		t.Errorf("Extract said %v, and real/b gives %v", err, missing)
	}
}
