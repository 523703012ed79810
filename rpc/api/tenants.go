package api

import (
	"reflect"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

func (a *API) addTenantRoutes() {
	answer(a, route{pattern: "GET /v1/tenants", id: "listTenants", summary: "List the tenants that the caller may see, with their settings", role: spec.RoleViewer}, listTenants)
	answer(a, route{pattern: "PATCH /v1/tenants/{name}", id: "updateTenant", summary: "Change the given settings of a tenant",
		role: spec.RoleAdmin, body: reflect.TypeFor[spec.TenantUpdate]()}, updateTenant)
}

func listTenants(c *call, in *pageInput) (spec.Page[spec.TenantStatus], error) {
	return list(c, func(r reader) (spec.Page[spec.TenantStatus], error) {
		if own := c.caller.tenant; own != "" {
			return spec.Page[spec.TenantStatus]{Items: []spec.TenantStatus{r.live.TenantStatus(own)}}, nil
		}
		return r.live.TenantStatuses(in.paging())
	})
}

func updateTenant(c *call, in *nameInput) (spec.TenantStatus, error) {
	update, err := decode[spec.TenantUpdate](c)
	if err != nil {
		return spec.TenantStatus{}, err
	}
	if err := spec.CheckName("tenant", in.Name); err != nil {
		return spec.TenantStatus{}, err
	}
	if update == (spec.TenantUpdate{}) {
		return spec.TenantStatus{}, invalid("the request changes nothing: give a setting, such as require_secret_list")
	}
	if update.MaxStateBytes != nil && *update.MaxStateBytes < 0 {
		return spec.TenantStatus{}, invalid("max_state_bytes must not be negative")
	}
	if err := c.commit(&fsm.SetTenant{Name: in.Name, RequireSecretList: update.RequireSecretList, MaxStateBytes: update.MaxStateBytes}); err != nil {
		return spec.TenantStatus{}, err
	}
	return c.api.staleReader().live.TenantStatus(in.Name), nil
}
