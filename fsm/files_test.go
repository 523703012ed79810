package fsm

import (
	"testing"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
)

func TestAnAttemptsFilesAreKeptUntilItHasEndedAndNothingRefersToThem(t *testing.T) {
	r := must(NewRigIn(2))
	owner := blob.AttemptOwner(1)
	want := func(when string, s *State, kept bool) {
		t.Helper()
		if s.KeepsFiles(owner) != kept {
			t.Errorf("%s, keeping its files is %t", when, !kept)
		}
	}
	want("on a replica that has not heard of it", r.Leader, true)
	r.answer(t, "", must(NewSubmit("r", chain(1, 1), nil, "")))
	check(t, r.Do(NewTestWorker("w")))
	check(t, r.Do(&Assign{Job: record.NewJobKey(1, 0), Worker: "w"}))
	want("while it runs", r.Leader, true)
	check(t, r.Do(&RemoveWorker{Name: "w"}))
	want("once it is lost", r.Leader, false)

	s, ref := r.Leader.Clone(), blob.Ref{Owner: owner, Hash: blob.Sum(nil), Size: 3}
	s.useFile(blob.Ref{Owner: blob.AttemptOwner(2), Size: 1}, enter)
	want("while another owner's are referred to", s, false)
	s.useFile(ref, enter)
	s.useFile(ref, enter)
	s.useFile(ref, leave)
	want("while one of two records is left", s, true)
	if files, bytes := s.StoredTotals(); files != 2 || bytes != 4 || s.CheckInvariants() == nil {
		t.Errorf("%d files have %d bytes, or the invariants miss that no record refers to them", files, bytes)
	}
	s.useFile(ref, leave)
	want("once none is", s, false)
}

func TestAnUploadIsKeptForAsLongAsItIsAccepted(t *testing.T) {
	r := must(NewRigIn(2))
	behind := r.Leader.Clone()
	check(t, r.Do(&AdvanceEpoch{}))
	owner := r.Leader.NewUpload(9)
	if !behind.KeepsFiles(owner) || behind.acceptsUpload(owner) || r.Leader.acceptsUpload(blob.AttemptOwner(9)) {
		t.Error("a replica that is behind would sweep an upload, or a state accepts an owner that it did not give out")
	}
	for epochs := range format.UploadEpochs + 2 {
		if open := epochs < format.UploadEpochs; r.Follower.acceptsUpload(owner) != open || r.Follower.KeepsFiles(owner) != open {
			t.Errorf("after %d epochs it should be open: %t", epochs, open)
		}
		check(t, r.Do(&AdvanceEpoch{}))
	}
	late := r.Leader.NewUpload(9)
	if behind.Rebase(r.Now); behind.acceptsUpload(late) {
		t.Error("a restored backup accepts an upload of the cluster that it came from")
	}
}
