package fsm

import (
	"iter"
	"strings"

	"github.com/titan/titan/fsm/record"
)

// This file lets package view read the tables in order. Nobody else may change a
// record that it yields.

// scan yields the records whose keys start with prefix, each with the rest of its
// key, from the rest from on.
func scan[R any](table treeMap[string, R], prefix, from string) iter.Seq2[string, R] {
	return func(yield func(string, R) bool) {
		mapTree(table).Ascend(prefix+from, func(key string, stored R) bool {
			rest, ok := strings.CutPrefix(key, prefix)
			return ok && yield(rest, stored)
		})
	}
}

// ScanWorkflows yields them in order of key, as scan does.
func (s *State) ScanWorkflows(prefix, from string) iter.Seq2[string, *record.Workflow] {
	return scan(s.workflows, prefix, from)
}

// ScanSchedules yields them in order of key, as scan does.
func (s *State) ScanSchedules(prefix, from string) iter.Seq2[string, *record.Schedule] {
	return scan(s.schedules, prefix, from)
}

// ScanServices yields them in order of key, as scan does.
func (s *State) ScanServices(prefix, from string) iter.Seq2[string, *record.Service] {
	return scan(s.services, prefix, from)
}

// ScanValues yields them in order of key, as scan does.
func (s *State) ScanValues(prefix, from string) iter.Seq2[string, *record.Value] {
	return scan(s.values, prefix, from)
}

// ScanSecrets yields them in order of key, as scan does.
func (s *State) ScanSecrets(prefix, from string) iter.Seq2[string, *record.Secret] {
	return scan(s.secrets, prefix, from)
}

// ScanConnections yields them in order of key, as scan does.
func (s *State) ScanConnections(prefix, from string) iter.Seq2[string, *record.Connection] {
	return scan(s.connections, prefix, from)
}

// ScanTokens yields them in order of key, as scan does.
func (s *State) ScanTokens(prefix, from string) iter.Seq2[string, *record.Token] {
	return scan(s.tokens, prefix, from)
}

// ScanTenants yields them in order of name, as scan does.
func (s *State) ScanTenants(prefix, from string) iter.Seq2[string, *record.Tenant] {
	return scan(s.tenants, prefix, from)
}

// ScanWorkers yields the admitted workers in order of name.
func (s *State) ScanWorkers() iter.Seq2[string, *record.Worker] { return scan(s.workers, "", "") }

// RunsFrom yields the runs in memory of all tenants, from the number from down.
func (s *State) RunsFrom(from uint64) iter.Seq[*record.Run] {
	return func(yield func(*record.Run) bool) {
		mapTree(s.runs).Descend(from, func(_ uint64, r *record.Run) bool { return r.Hidden() || yield(r) })
	}
}

// RunsOf yields a tenant's runs in memory from the number from down, and only those with a
// correlation id unless that is empty.
func (s *State) RunsOf(tenant, correlationID string, from uint64) iter.Seq[*record.Run] {
	index, group := s.tenantRuns, tenant
	if correlationID != "" {
		index, group = s.correlations, record.Scoped(tenant, correlationID)
	}
	return func(yield func(*record.Run) bool) {
		setTree(index).Descend(runInGroup{group: group, run: from}, func(m runInGroup) bool {
			return m.group == group && yield(s.RunAt(m.run))
		})
	}
}

// FiringsOf yields the history of a schedule from the number from down.
func (s *State) FiringsOf(sch *record.Schedule, from uint64) iter.Seq[*record.Firing] {
	return func(yield func(*record.Firing) bool) {
		setTree(s.firings).Descend(&record.Firing{Schedule: sch.Key, Number: from}, func(f *record.Firing) bool {
			return f.Schedule == sch.Key && yield(f)
		})
	}
}
