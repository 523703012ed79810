package fsm

import (
	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// This file holds the limits in bytes. They are the leader's alone: an entry that is in
// the log applies without them.

// minHistoryBytes is the least room for history, however low the state's limit is.
const minHistoryBytes = 16 << 20

// MaxArchivedBytes returns the room for what archived runs keep in memory.
func (d *Draft) MaxArchivedBytes() int { return max(d.MaxBytes/4, minHistoryBytes) }

// CheckBytes refuses to let the open part of the state grow past MaxBytes, or a tenant's
// past its own limit. It also refuses while ended runs that cannot be archived take as much again.
func (d *Draft) CheckBytes(tenant string, more int) error {
	sizes, t := d.state.Sizes(), d.state.Tenant(tenant)
	switch {
	case more <= 0:
	case t.MaxStateBytes > 0 && int64(t.OpenBytes+more) > t.MaxStateBytes:
		return spec.Errorf(spec.CodeFull, "the open runs and named workflows of tenant %s take %d bytes, and %d more would pass its limit of %d (titan tenant set --max-state-bytes)",
			tenant, t.OpenBytes, more, t.MaxStateBytes)
	case d.MaxBytes == 0:
	case sizes.Open+more > d.MaxBytes:
		return spec.Errorf(spec.CodeFull, "open runs and named workflows take %d bytes, and %d more would pass the cluster's limit of %d (--max-state-bytes)",
			sizes.Open, more, d.MaxBytes)
	case d.state.Format >= 2 && sizes.Ended > max(d.MaxBytes, minHistoryBytes):
		return spec.Errorf(spec.CodeFull, "ended runs of %d bytes wait to be archived, which passes the cluster's limit of %d (--max-state-bytes): titan store status says what is wrong",
			sizes.Ended, d.MaxBytes)
	}
	return nil
}

// CheckFiring is CheckBytes for the run that the schedule with a key would start.
func (d *Draft) CheckFiring(key string) error {
	sch, _ := d.state.schedules.Get(key)
	return d.CheckBytes(record.TenantOf(key), d.state.firingDemand(sch, 1).bytes)
}

// FanOutBytes estimates the items that a running attempt would set off by completing
// with some outputs.
func (s *State) FanOutBytes(fence uint64, outputs []string) (size int) {
	key, _ := s.running.Get(fence)
	j, ok := s.jobs.Get(key)
	if !ok || !j.Feeds {
		return 0
	}
	r := s.RunAt(key.Run())
	for _, position := range j.Children {
		child := s.JobAt(r, position)
		if child.PlannedItems() == 0 || child.Phase != record.Waiting || child.Unmet > 1 {
			continue
		}
		var count int
		var list []string
		if from := child.Settings.Each.From; from != nil && from.Job == j.ID {
			text, _ := pairs.Lookup(outputs, from.Key)
			list, _ = parseItems(text)
			count = len(list)
		} else if from == nil || s.JobByID(r, from.Job) != nil {
			count, list, _ = s.items(r, child) // a list that is none fails the child by itself
		}
		size += count*(jobOverhead+len(child.ID)+textBytes(child.Argv)) + textBytes(list)
	}
	return size
}
