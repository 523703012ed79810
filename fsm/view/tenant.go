package view

import (
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

func tenantStatus(t *record.Tenant) spec.TenantStatus {
	return spec.TenantStatus{Name: t.Name, RequireSecretList: t.RequireSecretList, StateBytes: int64(t.OpenBytes), MaxStateBytes: t.MaxStateBytes}
}

// TenantStatus returns the settings of a tenant, which are the defaults for a new one.
func (v View) TenantStatus(name string) spec.TenantStatus { return tenantStatus(v.Tenant(name)) }

// TenantStatuses lists the tenants that have settings or have ever stored anything.
func (v View) TenantStatuses(p Paging) (spec.Page[spec.TenantStatus], error) {
	return listByName(v.ScanTenants, "", p, func(t *record.Tenant) (spec.TenantStatus, bool) { return tenantStatus(t), true })
}
