package store_test

import (
	"bytes"
	"testing"

	"github.com/titan/titan/chaos/disk/disktest"
	"github.com/titan/titan/chaos/storesim"
)

// The journal's invariant, and the folder's: see storesim. "make sim" runs more seeds.
func TestAFolderKeepsWhatItAcknowledgedOnADiskThatFails(t *testing.T) {
	t.Parallel()
	d, dir := disktest.Mount(t)
	counts := storesim.Counts{}
	for seed := range uint64(12) {
		var trace bytes.Buffer
		if err := storesim.Run(d, dir, seed, counts, &trace); err != nil {
			t.Fatalf("seed %d:\n%s%v", seed, &trace, err)
		}
	}
	for _, event := range []string{"power cut", "failed append", "failed vote", "failed snapshot", "told to stop"} {
		if counts[event] == 0 {
			t.Errorf("no seed had a %q: %v", event, counts)
		}
	}
}
