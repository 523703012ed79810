package fsm

import "github.com/titan/titan/spec"

// maxSecrets bounds the secrets of a cluster.
const maxSecrets = 10_000

type secret struct {
	Tenant    string `msgpack:"tenant"`
	PutSecret `msgpack:",inline"`
	UpdatedAt int64  `msgpack:"updated_at"`
	UpdatedBy string `msgpack:"updated_by,omitempty"`
}

// PutSecret stores a secret, which the caller has sealed.
type PutSecret struct {
	Name   string `msgpack:"name"`
	Sealed []byte `msgpack:"sealed"`
}

func (*PutSecret) kind() string { return "put-secret" }

func (op *PutSecret) perform(s *State, by caller) (Reply, error) {
	key := scoped(by.tenant, op.Name)
	_, replaces := s.secrets.Get(key)
	if !replaces && s.secrets.Len() >= maxSecrets {
		return Reply{}, spec.Errorf(spec.CodeFull, "the cluster has reached its limit of %d secrets", maxSecrets)
	}
	s.editTenant(by.tenant)
	s.secrets.Set(key, &secret{Tenant: by.tenant, PutSecret: *op, UpdatedAt: s.Now, UpdatedBy: by.name})
	return Reply{Created: !replaces}, nil
}

// DeleteSecret removes a secret. Later attempts that name it fail.
type DeleteSecret struct {
	Name string `msgpack:"name"`
}

func (*DeleteSecret) kind() string { return "delete-secret" }

func (op *DeleteSecret) perform(s *State, by caller) (Reply, error) {
	if _, ok := s.secrets.Delete(scoped(by.tenant, op.Name)); !ok {
		return Reply{}, spec.Errorf(spec.CodeNotFound, "tenant %s has no secret %s", by.tenant, op.Name)
	}
	return Reply{}, nil
}

// Secrets lists the names of a tenant's secrets.
func (s *State) Secrets(tenant string, p Paging) (spec.Page[spec.SecretStatus], error) {
	return listByName(s.secrets, scoped(tenant, ""), p, func(stored *secret) (spec.SecretStatus, bool) {
		return spec.SecretStatus{Name: stored.Name, UpdatedAt: instant(stored.UpdatedAt), UpdatedBy: stored.UpdatedBy}, true
	})
}
