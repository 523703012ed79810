package view

import (
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Value returns one entry of a tenant's store.
func (v View) Value(tenant, key string) (spec.Value, error) {
	stored, err := v.FindValue(tenant, key)
	if err != nil {
		return spec.Value{}, err
	}
	return valueStatus(stored), nil
}

// Values lists the entries of a tenant's store whose keys start with prefix.
func (v View) Values(tenant, prefix string, p Paging) (spec.Page[spec.Value], error) {
	return listByName(v.ScanValues, record.Scoped(tenant, prefix), p, func(stored *record.Value) (spec.Value, bool) { return valueStatus(stored), true })
}

func valueStatus(stored *record.Value) spec.Value {
	return spec.Value{Key: record.NameOf(stored.Key), Value: stored.Value, Revision: stored.Revision, ExpiresAt: instant(stored.ExpiresAt)}
}
