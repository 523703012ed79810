package cachekey

import (
	"reflect"
	"testing"
)

type job struct {
	Argv    []string `msgpack:"argv"`
	Dir     string   `msgpack:"dir,omitempty"`
	Retries int      `msgpack:"retries" cache:"-"`
}

func key(value any) string {
	key, _ := Of(value)
	return key
}

func TestTheFormIsFixed(t *testing.T) {
	value := struct {
		Z []byte   `msgpack:"z"`
		N int      `msgpack:"n"`
		B bool     `msgpack:"b"`
		J *job     `msgpack:"j"`
		A [2]uint8 `msgpack:"a"`
	}{Z: []byte("hi"), N: -2, B: true, J: &job{Argv: []string{"x", ""}, Retries: 3}, A: [2]uint8{0, 200}}
	const want = "\x01a\x02\x00\xc8\x01" + "\x01b\x01" + "\x01j\x04argv\x02\x01x\x00\x00" + "\x01n\x03" + "\x01z\x02hi" + "\x00"
	if got := string(appendValue(nil, reflect.ValueOf(value))); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestALaterReleaseWithMoreFieldsGivesTheSameKey(t *testing.T) {
	type resources struct {
		Names []string `msgpack:"names"`
	}
	type later struct {
		Image     string    `msgpack:"image"`
		Resources resources `msgpack:"resources"`
		Folder    string    `msgpack:"dir"`
		Argv      []string  `msgpack:"argv"`
	}
	now := key(job{Argv: []string{"a"}, Dir: "d"})
	if key(later{Argv: []string{"a"}, Folder: "d", Resources: resources{Names: []string{}}}) != now {
		t.Error("fields that are not set changed the key")
	}
	if key(later{Argv: []string{"a"}, Folder: "d", Image: "python"}) == now {
		t.Error("a new field that is set did not change the key")
	}
}

func TestTextsDoNotRunTogether(t *testing.T) {
	seen := map[string]job{}
	for _, j := range []job{{}, {Argv: []string{""}}, {Argv: []string{"ab"}}, {Argv: []string{"a", "b"}}, {Argv: []string{"a"}, Dir: "b"}, {Dir: "ab"}} {
		if other, taken := seen[key(j)]; taken {
			t.Errorf("%+v and %+v have one key", j, other)
		}
		seen[key(j)] = j
	}
}
