package api

import (
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/scheduler"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

func TestAJobThatOnlyUnhealthyWorkersFitSaysSo(t *testing.T) {
	state := fsm.New()
	scheduler.NewPlanner(scheduler.Config{}, 1, 1).Step(state, []scheduler.Event{
		scheduler.Connected{Session: 1, Hello: wire.Hello{Worker: wire.Identity{Name: "full", Instance: "a", Folder: "a", Boot: 1, Address: "a", Slots: 1, Tags: []string{"gpu"}}}},
		scheduler.Connected{Session: 2, Hello: wire.Hello{Worker: wire.Identity{Name: "well", Instance: "b", Folder: "b", Boot: 1, Address: "b", Slots: 1}}},
	}, scheduler.Clock{Wall: time.Now()})
	jobs := []spec.JobStatus{{Reason: fsm.ReasonNoSlot, Requirement: []string{"gpu"}}, {Reason: fsm.ReasonNoSlot}}
	explainUnhealthy(new(API).newReader(state), spec.DefaultTenant, jobs, func(worker string) bool { return worker == "full" })
	if !strings.Contains(jobs[0].Reason, "unhealthy") || jobs[1].Reason != fsm.ReasonNoSlot {
		t.Errorf("the reasons are %q and %q", jobs[0].Reason, jobs[1].Reason)
	}
}
