package scheduler

import (
	"slices"
	"strings"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
)

const (
	// maxFormerSecrets bounds the replaced values that a leader remembers.
	maxFormerSecrets = 256
	// The masks that a leader keeps are for at most maxMasks runs and, unless there
	// is only one, maxMaskBytes of secrets.
	maxMasks     = 4096
	maxMaskBytes = 16 << 20
	// maxMaskedLists bounds the fan-outs whose masked items a leader keeps.
	maxMaskedLists = 256
)

// formerSecret is a value that attempts which began earlier may still hold.
type formerSecret struct {
	tenant string
	fsm.SealedSecret
}

// maskCache spares each step opening all the secrets of a run.
type maskCache struct {
	bySet map[fsm.SecretSet]credentials.Mask
	bytes int
}

func (c *maskCache) add(set fsm.SecretSet, mask credentials.Mask, bytes int) {
	if c.bySet == nil || len(c.bySet) == maxMasks || c.bytes+bytes > maxMaskBytes {
		*c = maskCache{bySet: map[fsm.SecretSet]credentials.Mask{}}
	}
	c.bySet[set] = mask
	c.bytes += bytes
}

// maskEverything is for an attempt whose secrets are not known. It spares the keys that
// are too short to hold one, unless the line looks like base64 with its padding.
func maskEverything(key, value string) (shownKey, shownValue string) {
	if len(key) >= credentials.MinMaskedPart || strings.Trim(value, "=") == "" {
		key = fsm.MaskedText
	}
	return key, fsm.MaskedText
}

// holdsSecret goes by how an output was stored, since the secret may have changed
// since. The mask is for what a leader of an earlier release stored.
func (s *step) holdsSecret(tenant, run string, in fsm.Received) bool {
	return in.Masked || in.Untraced && len(in.Value) >= credentials.MinMaskedPart ||
		s.maskedItem(in) || s.mask(tenant, run).Text(in.Value) != in.Value
}

func (s *step) maskedItem(in fsm.Received) bool {
	if in.List == (fsm.ItemOutputs{}) {
		return false
	}
	items, known := s.maskedItems[in.List]
	if !known {
		if s.maskedItems == nil || len(s.maskedItems) == maxMaskedLists {
			s.maskedItems = map[fsm.ItemOutputs]map[string]bool{}
		}
		items = in.List.Masked(s.state)
		s.maskedItems[in.List] = items
	}
	return items[in.Value]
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
	set := s.state.SecretSet(tenant, run)
	if known, ok := s.masks.bySet[set]; ok || set == (fsm.SecretSet{}) {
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
	mask, bytes := s.config.Keys.Mask(sealed), 0
	for _, value := range sealed {
		bytes += len(value)
	}
	s.masks.add(set, mask, bytes)
	return mask
}

// rememberSecret keeps the value that a request is about to replace or delete,
// and drops the masks, which will be out of date.
func (s *step) rememberSecret(tenant, name string) {
	s.masks = maskCache{}
	if secret := s.state.SealedSecret(tenant, name); secret.Sealed != nil {
		s.formerSecrets = append(s.formerSecrets, formerSecret{tenant, secret})
		s.formerSecrets = slices.Delete(s.formerSecrets, 0, max(0, len(s.formerSecrets)-maxFormerSecrets))
	}
}
