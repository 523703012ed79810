package fsm

import (
	"time"

	"github.com/titan/titan/spec"
)

// maxTokens bounds the tokens of a cluster.
const maxTokens = 10_000

type token struct {
	PutToken  `msgpack:",inline"`
	CreatedAt int64 `msgpack:"created_at"`
	ExpiresAt int64 `msgpack:"expires_at,omitempty"`
}

func (t *token) status() spec.TokenStatus {
	return spec.TokenStatus{Name: t.Name, Role: t.Role, Tenant: t.Tenant, CreatedAt: instant(t.CreatedAt), ExpiresAt: instant(t.ExpiresAt)}
}

// PutToken stores the hash of a new token.
type PutToken struct {
	Name   string        `msgpack:"name"`
	Role   spec.Role     `msgpack:"role"`
	Tenant string        `msgpack:"tenant,omitempty"`
	Hash   string        `msgpack:"hash"`
	TTL    time.Duration `msgpack:"ttl,omitempty"`
}

func (*PutToken) kind() string { return "put-token" }

func (op *PutToken) perform(s *State, _ caller) (Reply, error) {
	_, nameTaken := s.tokens.Get(op.Name)
	holder, hashTaken := s.tokenHashes.Get(op.Hash)
	switch {
	case hashTaken && holder == op.Name:
		return Reply{}, nil
	case nameTaken || hashTaken:
		return Reply{}, spec.Errorf(spec.CodeConflict, "token %s exists: revoke it first, or choose another name", op.Name)
	case s.tokens.Len() >= maxTokens:
		return Reply{}, spec.Errorf(spec.CodeFull, "the cluster has reached its limit of %d tokens: revoke those that have expired", maxTokens)
	}
	t := &token{PutToken: *op, CreatedAt: s.Now}
	if op.TTL > 0 {
		t.ExpiresAt = s.after(op.TTL)
	}
	s.tokens.Set(t.Name, t)
	s.tokenHashes.Set(t.Hash, t.Name)
	return Reply{Created: true}, nil
}

// RevokeToken removes a token.
type RevokeToken struct {
	Name string `msgpack:"name"`
}

func (*RevokeToken) kind() string { return "revoke-token" }

func (op *RevokeToken) perform(s *State, _ caller) (Reply, error) {
	t, ok := s.tokens.Delete(op.Name)
	if !ok {
		return Reply{}, spec.Errorf(spec.CodeNotFound, "there is no token %s", op.Name)
	}
	s.tokenHashes.Delete(t.Hash)
	return Reply{}, nil
}

// TokenByHash finds a token. The caller checks whether it has expired.
func (s *State) TokenByHash(hash string) (spec.TokenStatus, bool) {
	name, ok := s.tokenHashes.Get(hash)
	if !ok {
		return spec.TokenStatus{}, false
	}
	t, _ := s.tokens.Get(name)
	return t.status(), true
}

// Tokens lists all tokens.
func (s *State) Tokens(p Paging) (spec.Page[spec.TokenStatus], error) {
	return listByName(s.tokens, "", p, func(t *token) (spec.TokenStatus, bool) { return t.status(), true })
}
