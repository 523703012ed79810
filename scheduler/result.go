package scheduler

import (
	"slices"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

const (
	// smallOutputs is how many bytes of outputs a job may have in a full state. The
	// limit on open jobs bounds those, and one run's flood then fails few others.
	smallOutputs = 256
	// maxFormerSecrets bounds the replaced values that a leader remembers.
	maxFormerSecrets = 256
)

// formerSecret is a value that attempts which began earlier may still hold.
type formerSecret struct {
	tenant string
	fsm.SealedSecret
}

// vetResult makes the end of an attempt fit to be stored: it masks the secrets in
// its outputs, and keeps the state within its limit of bytes.
func (s *step) vetResult(end *fsm.Finish) {
	if len(end.Outputs) > 0 {
		scope, _ := s.state.Scope(end.Fence)
		if s.knowsSecrets(scope.Tenant, end.Fence) {
			end.MaskOutputs(s.mask(scope.Tenant, scope.Run).Pair)
		} else {
			end.MaskOutputs(func(key, _ string) (string, string) { return key, fsm.MaskedText })
		}
	}
	size := 0
	for _, pair := range end.Outputs {
		size += len(pair)
	}
	if size > smallOutputs {
		if err := s.draft.CheckBytes(size); err != nil {
			end.Outcome, end.Outputs, end.Exit = spec.OutcomeFailed, nil, &fsm.Exit{Error: "its outputs cannot be stored: " + err.Error()}
		}
	}
	if end.Exit != nil && s.draft.CheckBytes(len(end.Exit.Tail)) != nil {
		end.Exit.Tail = "" // The worker still has the log.
	}
}

// knowsSecrets reports whether this leader has the values that an attempt was
// given. It lacks one that was replaced under an earlier leader.
func (s *step) knowsSecrets(tenant string, fence uint64) bool {
	changed, startedAt := s.state.ChangedSecrets(fence)
	for _, name := range changed {
		if !slices.ContainsFunc(s.formerSecrets, func(f formerSecret) bool { return f.tenant == tenant && f.Name == name && f.SetAt <= startedAt }) {
			return false
		}
	}
	return true
}

// mask returns that for the secrets of a run.
func (s *step) mask(tenant, run string) credentials.Mask {
	key := [2]string{tenant, run}
	if known, ok := s.masks[key]; ok {
		return known
	}
	var sealed [][]byte
	for _, secret := range s.state.RunSecrets(tenant, run) {
		sealed = append(sealed, secret.Sealed)
		for _, former := range s.formerSecrets {
			if former.tenant == tenant && former.Name == secret.Name {
				sealed = append(sealed, former.Sealed)
			}
		}
	}
	if s.masks == nil {
		s.masks = map[[2]string]credentials.Mask{}
	}
	s.masks[key] = s.config.Keys.Mask(sealed)
	return s.masks[key]
}

// rememberSecret keeps the value that a request is about to replace or delete.
func (s *step) rememberSecret(tenant, name string) {
	if secret := s.state.SealedSecret(tenant, name); secret.Sealed != nil {
		s.formerSecrets = append(s.formerSecrets, formerSecret{tenant, secret})
		s.formerSecrets = slices.Delete(s.formerSecrets, 0, max(0, len(s.formerSecrets)-maxFormerSecrets))
	}
}
