package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func plainTar(t testing.TB, headers ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	return out.Bytes()
}

func compress(t testing.TB, comment string, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	compressor.Comment = comment
	_, err := compressor.Write(data)
	must(t, err)
	must(t, compressor.Close())
	return out.Bytes()
}

func archive(t testing.TB, headers ...tar.Header) []byte {
	return compress(t, "", plainTar(t, headers...))
}

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o4777} }

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

var unsafe = map[string][]tar.Header{
	"parent":              {file("ok"), file("a/../../x")},
	"absolute":            {file("/x")},
	"link up":             {link("a/b", "../..")},
	"absolute link":       {link("a", "/")},
	"climb after a link":  {link("here", "."), link("up", "here/..")},
	"link below a link":   {link("a/b", ".."), link("a/b/c", "../..")},
	"link before it":      {link("a/b/c", "../.."), link("a/b", "..")},
	"file through a link": {link("a", "b"), file("a")},
	"hard link":           {{Typeflag: tar.TypeLink, Name: "a", Linkname: "../x"}},
	"device":              {{Typeflag: tar.TypeChar, Name: "a"}},
}

func TestAnUnsafeArchiveWritesNothing(t *testing.T) {
	for name, headers := range unsafe {
		t.Run(name, func(t *testing.T) {
			outer := t.TempDir()
			wantRefusal(t, bundle.Unpack(archive(t, headers...), filepath.Join(outer, "workspace")), spec.CodeInvalid, "")
			if left, _ := os.ReadDir(outer); len(left) > 0 {
				t.Errorf("it wrote %v", left)
			}
		})
	}
}

func TestASecondBundleCannotBuildOnTheLinksOfTheFirst(t *testing.T) {
	dir := t.TempDir()
	must(t, bundle.Unpack(archive(t, link("a/b", "..")), dir))
	if err := bundle.Unpack(archive(t, link("a/b/c", "../..")), dir); err == nil {
		t.Error("a link that leaves the workspace was made")
	}
}

func TestAFileReplacesALinkInsteadOfFollowingIt(t *testing.T) {
	outer := folder(t, map[string]string{"precious": "kept", "workspace/x": "-> ../precious"})
	must(t, bundle.Unpack(archive(t, tar.Header{Typeflag: tar.TypeDir, Name: "./"}, file("./x")), filepath.Join(outer, "workspace")))
	if content, _ := os.ReadFile(filepath.Join(outer, "precious")); string(content) != "kept" {
		t.Errorf("the file outside holds %q", content)
	}
	if info, err := os.Lstat(filepath.Join(outer, "workspace/x")); err != nil || info.Mode()&^0o755 != 0 {
		t.Errorf("got %v, %v; want a file without the setuid bit", info, err)
	}
}

func TestListRefusals(t *testing.T) {
	good, err := bundle.PackFiles(map[string][]byte{"a": []byte("text")})
	must(t, err)
	wrongSum := bytes.Clone(good)
	wrongSum[len(good)-6] ^= 1
	var deep []tar.Header
	for i := range 50 {
		deep = append(deep, file(strconv.Itoa(i)+strings.Repeat("/d", 500)))
	}
	for _, c := range []struct {
		data   []byte
		code   spec.Code
		reason string
	}{
		{nil, spec.CodeInvalid, "not a whole"},
		{good[:len(good)-3], spec.CodeInvalid, "not a whole"},
		{wrongSum, spec.CodeInvalid, "checksum"},
		{compress(t, "titan bundle 2", nil), spec.CodeInvalid, "newer Titan"},
		{archive(t, tar.Header{Name: "huge", Size: 1 << 40}), spec.CodeTooLarge, "256 MiB"},
		{archive(t, deep...), spec.CodeTooLarge, "20000 files"},
		{make([]byte, spec.MaxBundleBytes+1), spec.CodeTooLarge, "16 MiB"},
	} {
		_, err := bundle.List(c.data)
		wantRefusal(t, err, c.code, c.reason)
	}
}

// FuzzUnpack takes the tar stream, since few mutations survive gzip's checksum.
func FuzzUnpack(f *testing.F) {
	f.Add(plainTar(f, file("a/b"), link("a/c", "../a/b")))
	for _, headers := range unsafe {
		f.Add(plainTar(f, headers...))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		data := compress(t, "", stream)
		if _, err := bundle.List(data); err != nil {
			return
		}
		outer, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		dir := filepath.Join(outer, "workspace")
		_ = bundle.Unpack(data, dir) // the file system may refuse a name
		must(t, filepath.WalkDir(outer, func(name string, _ fs.DirEntry, err error) error {
			if target, err := filepath.EvalSymlinks(name); err == nil && name != outer && !strings.HasPrefix(target+"/", dir+"/") {
				t.Errorf("%s leads to %s", name, target)
			}
			return err
		}))
	})
}
