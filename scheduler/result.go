package scheduler

import (
	"fmt"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// smallOutputs is how many bytes of outputs a job may have in a full state. The
// limit on open jobs bounds those, and one run's flood then fails few others.
const smallOutputs = 256

// sanitizeResult makes the end of an attempt fit to be stored: it masks the secrets in
// its outputs, and keeps the state within its limit of bytes.
func (s *step) sanitizeResult(end *fsm.Finish) {
	scope, _ := s.state.Scope(end.Fence)
	s.sanitizeArtifacts(scope.Tenant, end)
	if len(end.Outputs) > 0 {
		if s.knowsSecrets(scope.Tenant, end.Fence) {
			end.MaskOutputs(s.mask(scope.Tenant, scope.Run).Pair)
		} else {
			end.MaskOutputs(maskEverything)
		}
	}
	if err := s.checkResultBytes(scope.Tenant, end); err != nil {
		end.Outcome, end.Outputs, end.Exit = spec.OutcomeFailed, nil, &record.Exit{Error: err.Error()}
	}
	if end.Exit != nil && s.draft.CheckBytes(scope.Tenant, len(end.Exit.Tail)) != nil {
		end.Exit.Tail = "" // The worker still has the log.
	}
}

// checkResultBytes refuses a result that has no room, or whose fan-out has none. That
// happens in the same entry, so this is the last moment at which to refuse it.
func (s *step) checkResultBytes(tenant string, end *fsm.Finish) error {
	size := 0
	for _, pair := range end.Outputs {
		size += len(pair)
	}
	if size > smallOutputs {
		if err := s.draft.CheckBytes(tenant, size); err != nil {
			return fmt.Errorf("its outputs cannot be stored: %w", err)
		}
	}
	if end.Outcome != spec.OutcomeCompleted {
		return nil
	}
	if items := s.state.FanOutBytes(end.Fence, end.Outputs); items > 0 {
		if err := s.draft.CheckBytes(tenant, size+items); err != nil {
			return fmt.Errorf("the fan-out that follows it cannot be stored: %w", err)
		}
	}
	return nil
}
