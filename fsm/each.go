package fsm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/titan/titan/spec"
)

// fanOut gives an each job one job per item. It stays in the waiting room until
// they have all ended, so its children need to know nothing of them.
func (s *State) fanOut(r *run, j *job) {
	items, err := s.items(r, j)
	switch {
	case err != nil:
		s.end(r, j, failed, err.Error())
		return
	case len(items) == 0:
		s.succeed(r, j)
		return
	case r.counts.total()-1+len(items) > spec.MaxRunJobs || int(r.NextPosition)+len(items) >= maxPosition:
		s.end(r, j, failed, fmt.Sprintf("its %d items would take the run past the limit of %d jobs", len(items), spec.MaxRunJobs))
		return
	}
	s.setItems(r, j, r.NextPosition, int32(len(items)))
	j.unmet = int32(len(items))
	for i, text := range items {
		item := &job{
			ID: j.ID + "@" + strconv.Itoa(i), Argv: j.Argv, Settings: j.Settings,
			Detail: &detail{Group: j.Key, Item: text},
		}
		s.addJob(r, item)
		s.unblocked = append(s.unblocked, item.Key)
	}
}

func (s *State) items(r *run, j *job) ([]string, error) {
	e := j.settings.Each
	if e.From == nil {
		if e.Range <= 0 {
			return e.Items, nil
		}
		items := make([]string, min(e.Range, spec.MaxRunJobs+1))
		for i := range items {
			items[i] = strconv.Itoa(i)
		}
		return items, nil
	}
	source := s.jobByID(r, e.From.Job)
	if source.settings.Each != nil {
		return s.gathered(r, source, e.From.Key), nil
	}
	text, _ := lookup(source.detail().Outputs, e.From.Key)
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
func (s *State) gathered(r *run, j *job, key string) []string {
	var values []string
	for item := range s.itemsOf(r, j) {
		if value, ok := lookup(item.detail().Outputs, key); ok {
			values = append(values, value)
		}
	}
	return values
}

// gather ends an each job whose items have all ended.
func (s *State) gather(r *run, j *job) {
	var ends counts
	for item := range s.itemsOf(r, j) {
		if !item.succeeded() {
			ends[item.Phase]++
		}
	}
	switch total := j.detail().Items; {
	case ends[cancelled] > 0:
		s.end(r, j, cancelled, fmt.Sprintf("%d of its %d items were cancelled", ends[cancelled], total))
	case ends[failed] > 0:
		s.end(r, j, failed, fmt.Sprintf("%d of its %d items failed", ends[failed], total))
	default:
		s.succeed(r, j)
	}
}

// dropItems undoes the fan-out of a waiting job, whose list may now change.
func (s *State) dropItems(r *run, j *job) {
	for _, item := range slices.Collect(s.itemsOf(r, j)) {
		if !item.Phase.ended() {
			j.unmet--
		}
		s.removeJob(r, item)
	}
	s.setItems(r, j, 0, 0)
}

func (s *State) setItems(r *run, j *job, first, n int32) {
	s.indexLoad(r, j, leave)
	d := j.amend()
	d.FirstItem, d.Items = first, n
	s.indexLoad(r, j, enter)
}
