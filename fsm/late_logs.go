package fsm

import (
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
)

// maxLateLogs bounds the spans that one archived run can gain. A run waits in memory for
// the logs of workers that are still there, so only one that was lost sends any.
const maxLateLogs = 4096

// storeLateLog adds a span to an archived run.
type storeLateLog struct {
	Tenant string         `msgpack:"tenant"`
	Run    string         `msgpack:"run"`
	Late   record.LateLog `msgpack:"late"`
}

func (*storeLateLog) kind() string { return "store-late-log" }

// StoreLateLog records a span that a worker has stored, if a tenant's run with that id is
// archived and the span is news. It fills in the span's run and pack.
func (d *Draft) StoreLateLog(pack blob.Ref, tenant, run string, late record.LateLog) {
	d.Open()
	stub, at, _ := d.state.Locate(tenant, run)
	known := d.state.lateLogs(stub.Number)
	repeats := func(old record.LateLog) bool {
		return old.Worker == late.Worker && old.Log.Fence == late.Log.Fence && old.Log.Start == late.Log.Start &&
			old.Log.End == late.Log.End && old.Log.Size == late.Log.Size
	}
	if at.Segment != 0 && d.state.acceptsPack(pack) && len(known) < maxLateLogs && !slices.ContainsFunc(known, repeats) {
		late.Log.Run, late.Log.Pack = stub.Number, pack
		d.Do(&storeLateLog{Tenant: tenant, Run: run, Late: late})
	}
}

func (c *storeLateLog) apply(s *State) {
	next := record.Retained{Run: c.Late.Log.Run, Key: record.Scoped(c.Tenant, c.Run)}
	if old, ok := s.retained.Get(next.Run); ok {
		next = *old
		s.indexRetained(old, leave)
	}
	next.Logs = append(slices.Clip(next.Logs), c.Late)
	s.retained.Set(next.Run, &next)
	s.indexRetained(&next, enter)
}
