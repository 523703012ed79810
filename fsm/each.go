package fsm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/pairs"
	"github.com/titan/titan/fsm/record"
)

// fanOut gives an each job one job per item. It stays in the waiting room until
// they have all ended, so its children need to know nothing of them.
func (s *State) fanOut(r *record.Run, j *record.Job) {
	items, err := s.items(r, j)
	switch {
	case err != nil:
		s.end(r, j, record.Failed, err.Error())
		return
	case len(items) == 0:
		s.succeed(r, j)
		return
	case r.Counts.Total()-1+len(items) > format.MaxRunJobs || int(r.NextPosition)+len(items) >= record.MaxPosition:
		s.end(r, j, record.Failed, fmt.Sprintf("its %d items would take the run past the limit of %d jobs", len(items), format.MaxRunJobs))
		return
	}
	s.setItems(r, j, r.NextPosition, int32(len(items)))
	j.Unmet = int32(len(items))
	for i, text := range items {
		item := &record.Job{
			ID: j.ID + "@" + strconv.Itoa(i), Argv: j.Argv, SettingsIndex: j.SettingsIndex,
			Detail: &record.Detail{Group: j.Key, Item: text},
		}
		s.addJob(r, item)
		s.unblocked = append(s.unblocked, item.Key)
	}
}

func (s *State) items(r *record.Run, j *record.Job) ([]string, error) {
	e := j.Settings.Each
	if e.From == nil {
		if e.Range <= 0 {
			return e.Items, nil
		}
		items := make([]string, min(e.Range, format.MaxRunJobs+1))
		for i := range items {
			items[i] = strconv.Itoa(i)
		}
		return items, nil
	}
	source := s.JobByID(r, e.From.Job)
	if source.Settings.Each != nil {
		return s.gathered(r, source, e.From.Key), nil
	}
	text, _ := pairs.Lookup(source.Details().Outputs, e.From.Key)
	items, ok := parseItems(text)
	if !ok {
		return nil, fmt.Errorf("the output %s.%s is not a JSON list", e.From.Job, e.From.Key)
	}
	return items, nil
}

func parseItems(text string) ([]string, bool) {
	var list []json.RawMessage
	if json.Unmarshal([]byte(text), &list) != nil || list == nil {
		return nil, false
	}
	items := make([]string, len(list))
	for i, raw := range list {
		// A string arrives without its quotes, and anything else as it was written.
		if !bytes.HasPrefix(raw, []byte(`"`)) || json.Unmarshal(raw, &items[i]) != nil {
			items[i] = string(raw)
		}
	}
	return items, true
}

// gathered lists an output of those items of an each job that have it.
func (s *State) gathered(r *record.Run, j *record.Job, key string) []string {
	var values []string
	for item := range s.ItemsOf(r, j) {
		if value, ok := pairs.Lookup(item.Details().Outputs, key); ok {
			values = append(values, value)
		}
	}
	return values
}

// gather ends an each job whose items have all ended.
func (s *State) gather(r *record.Run, j *record.Job) {
	var ends record.Counts
	for item := range s.ItemsOf(r, j) {
		if !item.Succeeded() {
			ends[item.Phase]++
		}
	}
	switch total := j.Details().Items; {
	case ends[record.Cancelled] > 0:
		s.end(r, j, record.Cancelled, fmt.Sprintf("%d of its %d items were cancelled", ends[record.Cancelled], total))
	case ends[record.Failed] > 0:
		s.end(r, j, record.Failed, fmt.Sprintf("%d of its %d items failed", ends[record.Failed], total))
	default:
		s.succeed(r, j)
	}
}

// dropItems undoes the fan-out of a waiting job, whose list may now change.
func (s *State) dropItems(r *record.Run, j *record.Job) {
	for _, item := range slices.Collect(s.ItemsOf(r, j)) {
		if !item.Phase.Ended() {
			j.Unmet--
		}
		s.removeJob(r, item)
	}
	s.setItems(r, j, 0, 0)
}

func (s *State) setItems(r *record.Run, j *record.Job, first, n int32) {
	s.indexLoad(r, j, leave)
	d := j.EditDetails()
	d.FirstItem, d.Items = first, n
	s.indexLoad(r, j, enter)
}
