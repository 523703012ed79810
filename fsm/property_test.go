package fsm_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

func TestAnySequenceKeepsTheInvariants(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkSequence(t, seed) })
	}
}

// FuzzSequences looks for further seeds.
func FuzzSequences(f *testing.F) {
	f.Add(uint64(1 << 40))
	// In these a replica's log is in its hidden run and in its service job's run at once.
	f.Add(uint64(7011))
	f.Add(uint64(7020))
	f.Fuzz(checkSequence)
}

func checkSequence(t *testing.T, seed uint64) {
	s := fsm.RunSequence(t, seed)
	jobs, err := view.Of(s).Jobs(spec.DefaultTenant, view.JobFilter{}, view.Paging{Limit: math.MaxInt})
	if total := s.Tenant(spec.DefaultTenant).Counts.Total(); err != nil || len(jobs.Items) != total {
		t.Fatalf("listed %d of %d jobs: %v", len(jobs.Items), total, err)
	}
}
