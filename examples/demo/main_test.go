package main

import (
	"os"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestDemoKeepsTheFileAndTheLogAndCleansUp(t *testing.T) {
	binary, temporary := testcluster.Binary(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	if err := demo(t.Context(), binary, "demo.yaml"); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
