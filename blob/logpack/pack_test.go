package logpack

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
)

func sample() []Piece {
	return []Piece{
		{Fence: 9, Offset: 5, Data: bytes.Repeat([]byte("0123456789"), 30_000), Times: Times{{0, 1000}, {200_000, 900}}},
		{Fence: 3, Data: []byte("brief\n"), Times: Times{{0, 1_700_000_000_000}}},
	}
}

// The file was written when packs were new. Every later release must read it.
func TestFindGivesEveryByteWithItsTime(t *testing.T) {
	frozen, err := os.ReadFile("testdata/format2.pack")
	if err != nil {
		t.Fatal(err)
	}
	for _, pack := range [][]byte{frozen, Encode(sample())} {
		for _, want := range sample() {
			for at := want.Offset; at < want.End(); at += 49_999 {
				got, err := Find(pack, want.Fence, at)
				if err != nil {
					t.Fatal(err)
				}
				part := want.Cut(got.Offset, got.End())
				if len(got.Data) > blockBytes || !bytes.Equal(got.Data, part.Data) || !slices.Equal(got.Times, part.Times) {
					t.Fatalf("log %d at %d: %d bytes with the times %v", want.Fence, at, len(got.Data), got.Times)
				}
			}
			if _, err := Find(pack, want.Fence, want.End()); !errors.Is(err, ErrDamaged) {
				t.Errorf("past the end of log %d: %v", want.Fence, err)
			}
		}
	}
}

func TestKeepGivesThePackOfSomeLogs(t *testing.T) {
	for _, kept := range sample() {
		got, err := Keep(Encode(sample()), func(fence uint64) bool { return fence == kept.Fence })
		if err != nil || !bytes.Equal(got, Encode([]Piece{kept})) {
			t.Errorf("log %d: %d bytes, %v", kept.Fence, len(got), err)
		}
	}
}

// A worker makes the pack, so a server must survive any bytes.
func FuzzFind(f *testing.F) {
	pack := Encode(sample())
	for n := range len(pack) {
		f.Add(pack[:n], uint64(9), int64(300_000))
	}
	f.Fuzz(func(t *testing.T, pack []byte, fence uint64, offset int64) {
		if kept, err := Keep(pack, func(uint64) bool { return false }); err == nil && !bytes.Equal(kept, Encode(nil)) {
			t.Errorf("%d bytes are left of no log", len(kept))
		}
		if p, err := Find(pack, fence, offset); err == nil && len(p.Cut(offset, offset+1).Data) != 1 {
			t.Errorf("the piece from %d to %d lacks %d", p.Offset, p.End(), offset)
		}
	})
}
