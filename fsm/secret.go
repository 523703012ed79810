package fsm

import (
	"strings"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// PutSecret stores a secret, which the caller has sealed.
type PutSecret struct {
	Name   string `msgpack:"name"`
	Sealed []byte `msgpack:"sealed"`
}

func (*PutSecret) kind() string { return "put-secret" }

func (op *PutSecret) perform(s *State, by caller) (Reply, error) {
	key := record.Scoped(by.tenant, op.Name)
	_, replaces := s.secrets.Get(key)
	if !replaces && s.secrets.Len() >= format.MaxSecrets {
		return Reply{}, spec.Errorf(spec.CodeFull, "the cluster has reached its limit of %d secrets", format.MaxSecrets)
	}
	s.editTenant(by.tenant)
	s.secrets.Set(key, &record.Secret{Tenant: by.tenant, Name: op.Name, Sealed: op.Sealed, UpdatedAt: s.Now, UpdatedBy: by.name})
	return Reply{Created: !replaces}, nil
}

// DeleteSecret removes a secret. Later attempts that name it fail.
type DeleteSecret struct {
	Name string `msgpack:"name"`
}

func (*DeleteSecret) kind() string { return "delete-secret" }

func (op *DeleteSecret) perform(s *State, by caller) (Reply, error) {
	if _, ok := s.secrets.Delete(record.Scoped(by.tenant, op.Name)); !ok {
		return Reply{}, spec.Errorf(spec.CodeNotFound, "tenant %s has no secret %s", by.tenant, op.Name)
	}
	return Reply{}, nil
}

// RunSecrets returns the secrets that any job of a run names. A job can come by
// all of them, through inputs or the workspace.
func (s *State) RunSecrets(tenant, id string) []SealedSecret {
	r := s.RunByID(tenant, id)
	if r == nil {
		return nil
	}
	var secrets []SealedSecret
	for _, name := range r.SecretNames {
		secrets = append(secrets, s.SealedSecret(tenant, name))
	}
	return secrets
}

// SecretSet stands for the names that RunSecrets looks up. It differs once a run
// has gained a name, or its id is another run's. It is zero if there are none.
type SecretSet struct {
	run   uint64
	names int
}

// SecretSet returns that of a run.
func (s *State) SecretSet(tenant, id string) SecretSet {
	r := s.RunByID(tenant, id)
	if r == nil || len(r.SecretNames) == 0 {
		return SecretSet{}
	}
	return SecretSet{r.Number, len(r.SecretNames)}
}

// SealedSecret is the secret Name, for the given variable. Sealed is nil if
// there is no such secret.
type SealedSecret struct {
	Variable, Name string
	Sealed         []byte
	// SetAt is in Unix nanoseconds.
	SetAt int64
}

// SealedSecret returns what PutSecret stored, for no variable.
func (s *State) SealedSecret(tenant, name string) SealedSecret {
	if stored, ok := s.secrets.Get(record.Scoped(tenant, name)); ok {
		return SealedSecret{Name: name, Sealed: stored.Sealed, SetAt: stored.UpdatedAt}
	}
	return SealedSecret{Name: name}
}

// ChangedSecrets names those of a running attempt that have been set or deleted
// since it started, and says when that was.
func (s *State) ChangedSecrets(fence uint64) (names []string, startedAt int64) {
	key, ok := s.running.Get(fence)
	if !ok {
		return nil, 0
	}
	r := s.RunAt(key.Run())
	j := s.JobAt(r, key.Position())
	startedAt = j.LastAttempt().StartedAt
	for _, pair := range j.Settings.Secrets {
		_, name, _ := strings.Cut(pair, "=")
		if now := s.SealedSecret(r.Tenant, name); now.Sealed == nil || now.SetAt > startedAt {
			names = append(names, name)
		}
	}
	return names, startedAt
}
