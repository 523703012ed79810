package fsm

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func valueBytes(v *record.Value) int { return len(v.Key) + len(v.Value) + format.ValueOverhead }

func (s *State) indexValue(v *record.Value, c change) {
	s.editTenant(record.TenantOf(v.Key)).StoreBytes += int(c) * valueBytes(v)
	if v.ExpiresAt != 0 {
		update(s.timers, timer{at: v.ExpiresAt, kind: valueTimer, name: v.Key}, c)
	}
}

func (s *State) removeValue(key string) {
	if v, ok := s.values.Delete(key); ok {
		s.indexValue(v, leave)
	}
}

// checkRevision is the comparison of a compare-and-set. v is nil for an absent key.
func checkRevision(key string, v *record.Value, wanted *uint64) error {
	switch {
	case wanted == nil, v == nil && *wanted == 0, v != nil && v.Revision == *wanted:
		return nil
	case v == nil:
		return spec.Errorf(spec.CodeConflict, "key %s is absent, not at revision %d", key, *wanted)
	case *wanted == 0:
		return spec.Errorf(spec.CodeConflict, "key %s exists, at revision %d", key, v.Revision)
	}
	return spec.Errorf(spec.CodeConflict, "key %s is at revision %d, not %d", key, v.Revision, *wanted)
}

type putValue struct {
	Key        string        `msgpack:"key"`
	Value      string        `msgpack:"value"`
	IfRevision *uint64       `msgpack:"if_revision"`
	TTL        time.Duration `msgpack:"ttl,omitempty"`
}

// NewPutValue returns the request to set a key in the tenant's store.
func NewPutValue(key string, w spec.ValueWrite) (Op, error) {
	switch {
	case key == "" || !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl):
		return nil, spec.Errorf(spec.CodeInvalid, "a key must be text without control characters, and not empty")
	case len(key) > spec.MaxKeyLength:
		return nil, spec.Errorf(spec.CodeTooLarge, "the key has %d bytes, and the limit is %d", len(key), spec.MaxKeyLength)
	case len(w.Value) > spec.MaxValueBytes:
		return nil, spec.Errorf(spec.CodeTooLarge, "the value has %d bytes, and the limit is %d", len(w.Value), spec.MaxValueBytes)
	case w.TTL < 0:
		return nil, spec.Errorf(spec.CodeInvalid, "ttl must not be negative")
	}
	return &putValue{Key: key, Value: w.Value, IfRevision: w.IfRevision, TTL: time.Duration(w.TTL)}, nil
}

func (*putValue) kind() string { return "put-value" }

func (op *putValue) perform(s *State, by caller) (Reply, error) {
	v := &record.Value{Key: record.Scoped(by.tenant, op.Key), Value: op.Value}
	old, replaces := s.values.Get(v.Key)
	if err := checkRevision(op.Key, old, op.IfRevision); err != nil {
		return Reply{}, err
	}
	used := valueBytes(v)
	if t, ok := s.tenants.Get(by.tenant); ok {
		used += t.StoreBytes
	}
	if replaces {
		used -= valueBytes(old)
	}
	if used > format.StoreQuota {
		return Reply{}, spec.Errorf(spec.CodeTooLarge, "the store of tenant %s would pass its quota of %d bytes: delete keys, or give them a ttl", by.tenant, format.StoreQuota)
	}
	s.removeValue(v.Key)
	v.Revision = s.nextSerial()
	if op.TTL > 0 {
		v.ExpiresAt = s.after(op.TTL)
	}
	s.values.Set(v.Key, v)
	s.indexValue(v, enter)
	return Reply{Created: !replaces, Revision: v.Revision}, nil
}

// DeleteValue removes a key from the tenant's store.
type DeleteValue struct {
	Key        string  `msgpack:"key"`
	IfRevision *uint64 `msgpack:"if_revision"`
}

func (*DeleteValue) kind() string { return "delete-value" }

func (op *DeleteValue) perform(s *State, by caller) (Reply, error) {
	v, ok := s.values.Get(record.Scoped(by.tenant, op.Key))
	if err := checkRevision(op.Key, v, op.IfRevision); err != nil {
		return Reply{}, err
	}
	if !ok {
		return Reply{}, noValue(by.tenant, op.Key)
	}
	s.removeValue(v.Key)
	return Reply{}, nil
}

func noValue(tenant, key string) error {
	return spec.Errorf(spec.CodeNotFound, "the store of tenant %s has no key %s", tenant, key)
}

// FindValue returns one entry of a tenant's store.
func (s *State) FindValue(tenant, key string) (*record.Value, error) {
	v, ok := s.values.Get(record.Scoped(tenant, key))
	if !ok {
		return nil, noValue(tenant, key)
	}
	return v, nil
}
