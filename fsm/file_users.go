package fsm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/record"
)

// maxNamedUsers bounds the names for one owner, as a pack may hold the logs of many runs.
const maxNamedUsers = 100

// FileUsers says, for a person, what refers to the files of each owner. It reads every record.
func (s *State) FileUsers(owners map[blob.Owner]bool) map[blob.Owner][]string {
	users := map[blob.Owner][]string{}
	if len(owners) == 0 {
		return users
	}
	for _, t := range tables {
		for stored := range t.records(s) {
			for _, ref := range blob.RefsIn(stored) {
				if named := users[ref.Owner]; owners[ref.Owner] && len(named) < maxNamedUsers {
					if name := s.describeUser(t.name, stored); !slices.Contains(named, name) {
						users[ref.Owner] = append(named, name)
					}
				}
			}
		}
	}
	return users
}

func (s *State) describeUser(table string, stored any) string {
	switch r := stored.(type) {
	case *record.Job:
		run := s.RunAt(r.Key.Run())
		return fmt.Sprintf("the artifacts of %s/%s in tenant %s", run.ID, r.ID, run.Tenant)
	case *record.Run:
		return fmt.Sprintf("the inputs of a service in tenant %s", r.Tenant)
	case *record.Log:
		run := s.RunAt(r.Run)
		return fmt.Sprintf("the logs of run %s in tenant %s", run.ID, run.Tenant)
	case *record.Retained:
		return fmt.Sprintf("the artifacts or logs of run %s in tenant %s", record.NameOf(r.Key), record.TenantOf(r.Key))
	case *record.CacheEntry:
		return "the cached result of " + r.Result.From
	case *record.Segment:
		return fmt.Sprintf("the history from %s to %s", stamp(r.Oldest/int64(time.Second)), stamp(r.Newest/int64(time.Second)))
	case *record.Bundle:
		tenant, hash, _ := strings.Cut(r.Key, "/")
		return fmt.Sprintf("the shipped files %.12s in tenant %s", hash, tenant)
	}
	return "a record of " + table
}
