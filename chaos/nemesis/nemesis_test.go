package nemesis

import (
	"slices"
	"testing"
)

func TestSelect(t *testing.T) {
	chosen, leftOut, err := Select([]string{"halves", "power-loss", "wipe"}, false, false)
	if err != nil || !slices.Equal(chosen, []string{"wipe"}) || !slices.Equal(leftOut, []string{"halves", "power-loss"}) {
		t.Errorf("on loopback: chose %v and left out %v, %v", chosen, leftOut, err)
	}
	chosen, leftOut, err = Select(nil, true, true)
	if err != nil || len(chosen) != len(faults)-1 || slices.Contains(chosen, "exile-worker") || leftOut != nil {
		t.Errorf("by default: chose %v and left out %v, %v", chosen, leftOut, err)
	}
	if chosen, _, err = Select([]string{"none"}, true, true); err != nil || chosen != nil {
		t.Errorf("for none: chose %v, %v", chosen, err)
	}
	if _, _, err = Select([]string{"earthquake"}, true, true); err == nil {
		t.Error("an unknown fault was accepted")
	}
}
