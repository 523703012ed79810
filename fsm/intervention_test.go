package fsm

import (
	"testing"
	"time"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
)

func TestTheOldestInterventionsMakeWay(t *testing.T) {
	r := must(NewRigIn(2))
	r.answer(t, "", must(NewSubmit("r", chain(1, 1), nil, "")))
	for range format.KeptRunInterventions {
		r.Now = r.Now.Add(time.Second)
		r.answer(t, "", &Cancel{Run: "r"})
		r.answer(t, "", &Retry{Run: "r"})
	}
	run := r.Leader.RunAt(1)
	for length, list := range map[int]record.Interventions{
		format.KeptRunInterventions: run.Interventions, format.KeptJobInterventions: r.Leader.JobAt(run, 0).Details().Interventions,
	} {
		if last := list[len(list)-1]; len(list) != length || last.Action != record.ActionRetried || last.At != r.Now.UnixNano() {
			t.Errorf("%d are kept, want %d, and the last is %+v", len(list), length, last)
		}
	}
}
