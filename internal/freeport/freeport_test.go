package freeport

import "testing"

func TestHeldBlocksNeverOverlap(t *testing.T) {
	// Among 300 unclaimed draws from 5,000 blocks, a repeat is all but certain.
	held := map[int]bool{}
	for range 300 {
		b, err := Reserve()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(b.Release)
		for port := b.Port; port < b.Port+Size; port++ {
			if held[port] {
				t.Fatalf("port %d was given out twice", port)
			}
			held[port] = true
		}
	}
}
