package record

import (
	"strings"
	"testing"

	"github.com/titan/titan/spec"
)

func TestPhasesKeepTheirStoredNumbers(t *testing.T) {
	for number, want := range strings.Fields("waiting delayed queued running approval completed failed skipped cancelled") {
		if p := Phase(number); string(p.State()) != want || p.Ended() != p.State().Ended() {
			t.Errorf("phase %d is %s, want %s; ended: %t", number, p.State(), want, p.Ended())
		}
	}
	if len(phases) != len(spec.JobStates()) || Phase(len(phases)).Known() {
		t.Errorf("there are %d phases for the states %v", len(phases), spec.JobStates())
	}
}
