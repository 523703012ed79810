package fsm

import (
	"slices"

	"github.com/titan/titan/spec"
)

// maxConnections bounds the connections of a cluster.
const maxConnections = 1000

type connection struct {
	PutConnection `msgpack:",inline"`
	UpdatedAt     int64 `msgpack:"updated_at"`
}

func (c *connection) grants(tenant string) bool {
	return slices.Contains(c.Tenants, tenant) || slices.Contains(c.Tenants, "*")
}

// grantedConnection gives the same answer for a connection that is missing and
// one that is another tenant's.
func (s *State) grantedConnection(tenant, name string, kind spec.ConnectionKind) (*connection, error) {
	c, ok := s.connections.Get(name)
	switch {
	case !ok || !c.grants(tenant):
		return nil, spec.Errorf(spec.CodeInvalid, "tenant %s is granted no connection %s: an admin sets one with titan connection set", tenant, name)
	case c.Kind != kind:
		return nil, spec.Errorf(spec.CodeInvalid, "connection %s is for %s, not for %s", name, c.Kind, kind)
	}
	return c, nil
}

// PutConnection stores a connection. Sealed holds its address and credentials.
type PutConnection struct {
	Name      string              `msgpack:"name"`
	Kind      spec.ConnectionKind `msgpack:"kind"`
	Tenants   []string            `msgpack:"tenants,omitempty"`
	Subscribe bool                `msgpack:"subscribe,omitempty"`
	Sealed    []byte              `msgpack:"sealed"`
}

func (*PutConnection) kind() string { return "put-connection" }

func (op *PutConnection) perform(s *State, _ caller) (Reply, error) {
	_, replaces := s.connections.Get(op.Name)
	if !replaces && s.connections.Len() >= maxConnections {
		return Reply{}, spec.Errorf(spec.CodeFull, "the cluster has reached its limit of %d connections", maxConnections)
	}
	s.connections.Set(op.Name, &connection{PutConnection: *op, UpdatedAt: s.Now})
	s.ConnectionChanges++
	return Reply{Created: !replaces}, nil
}

// DeleteConnection removes a connection that no schedule sends to.
type DeleteConnection struct {
	Name string `msgpack:"name"`
}

func (*DeleteConnection) kind() string { return "delete-connection" }

func (op *DeleteConnection) perform(s *State, _ caller) (Reply, error) {
	if _, ok := s.connections.Get(op.Name); !ok {
		return Reply{}, spec.Errorf(spec.CodeNotFound, "there is no connection %s", op.Name)
	}
	for _, sch := range s.schedules.Values() {
		if sch.Connection == op.Name {
			return Reply{}, spec.Errorf(spec.CodeConflict, "schedule %s of tenant %s sends to connection %s: delete the schedule first",
				sch.name(), tenantOf(sch.Key), op.Name)
		}
	}
	s.connections.Delete(op.Name)
	s.ConnectionChanges++
	return Reply{}, nil
}

// ConnectionsRevision changes whenever a connection does.
func (s *State) ConnectionsRevision() uint64 { return s.ConnectionChanges }

// SealedConnection returns what PutConnection stored under a name.
func (s *State) SealedConnection(name string) ([]byte, bool) {
	c, ok := s.connections.Get(name)
	if !ok {
		return nil, false
	}
	return c.Sealed, true
}

// Connections lists those granted to a tenant, or all if it is empty.
func (s *State) Connections(tenant string, p Paging) (spec.Page[spec.ConnectionStatus], error) {
	return listByName(s.connections, "", p, func(c *connection) (spec.ConnectionStatus, bool) {
		status := spec.ConnectionStatus{Name: c.Name, Kind: c.Kind, Tenants: append([]string{}, c.Tenants...), Subscribe: c.Subscribe, UpdatedAt: instant(c.UpdatedAt)}
		if tenant != "" {
			status.Tenants = []string{tenant}
		}
		return status, tenant == "" || c.grants(tenant)
	})
}
