package format

import (
	"fmt"
	"slices"
	"testing"

	"github.com/titan/titan/spec"
)

// The numbers are those of 43c02fb. A server that differed in one would apply some
// entry to another state than its peers.
func TestTheLimitsOfFormat1AreFixed(t *testing.T) {
	got := fmt.Sprint(
		MaxRunJobs, MaxRunEdges, MaxInputBytes, MaxParamBytes, MaxCommentBytes, MaxFailedJobsBytes, MaxAncestorVisits, KeptAttempts, KeptTails, SteadyAfter,
		MaxSchedules, MaxWorkflows, MaxSecrets, MaxTokens, MaxConnections, MaxOutbox, MaxStoredBundleBytes, BundleGrace, ExpireBatch,
		HistoryLength, ShortHistory, CrowdedHistory, StoreQuota, ValueOverhead, OutcomeLife, MinOutcomes, MaxOutcomes)
	const want = "100000 1000000 33554432 65536 4096 32768 5000000 50 3 1m0s " +
		"100000 100000 10000 10000 1000 100000 1073741824 10m0s 10000 " +
		"1000 20 500000 16777216 128 10m0s 1000 1000000"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhatUsersAreToldIsWhatTheFormatHolds(t *testing.T) {
	told := []int{spec.MaxRunJobs, spec.MaxRunEdges, spec.MaxRequestBytes, spec.MaxValueBytes}
	if held := []int{MaxRunJobs, MaxRunEdges, MaxInputBytes, MaxParamBytes}; !slices.Equal(told, held) {
		t.Errorf("package spec has %v, and the format %v", told, held)
	}
}
