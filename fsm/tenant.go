package fsm

import (
	"fmt"
	"strings"

	"github.com/titan/titan/fsm/record"
)

// editTenant returns a tenant that may be changed, and creates it on first use.
func (s *State) editTenant(name string) *record.Tenant {
	t, ok := s.tenants.Get(name)
	if ok && t.Generation == s.generation {
		return t
	}
	own := record.Tenant{Name: name}
	if ok {
		own = *t
	}
	own.Generation = s.generation
	s.tenants.Set(name, &own)
	return &own
}

// Tenants lists those that have ever stored anything.
func (s *State) Tenants() []string { return s.tenants.Keys() }

// Tenant returns the totals of one, which are zero if it has stored nothing.
func (s *State) Tenant(name string) *record.Tenant {
	if t, ok := s.tenants.Get(name); ok {
		return t
	}
	return &record.Tenant{Name: name}
}

// SetTenant changes those settings of a tenant that it gives.
type SetTenant struct {
	Name              string `msgpack:"name"`
	RequireSecretList *bool  `msgpack:"require_secret_list,omitempty"`
	MaxStateBytes     *int64 `msgpack:"max_state_bytes,omitempty"`
}

func (*SetTenant) kind() string { return "set-tenant" }

func (op *SetTenant) perform(s *State, _ caller) (Reply, error) {
	t := s.editTenant(op.Name)
	if op.RequireSecretList != nil {
		t.RequireSecretList = *op.RequireSecretList
	}
	if op.MaxStateBytes != nil {
		t.MaxStateBytes = *op.MaxStateBytes
	}
	return Reply{}, nil
}

func (op *SetTenant) describe() string {
	var settings []string
	if op.RequireSecretList != nil {
		settings = append(settings, fmt.Sprint("require_secret_list=", *op.RequireSecretList))
	}
	if op.MaxStateBytes != nil {
		settings = append(settings, fmt.Sprint("max_state_bytes=", *op.MaxStateBytes))
	}
	return strings.Join(settings, " ")
}
