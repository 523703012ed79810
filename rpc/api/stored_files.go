package api

import "github.com/titan/titan/spec"

func (a *API) addStoredFileRoutes() {
	answer(a, route{pattern: "GET /v1/store", id: "getStore", summary: "Describe the stored files on each server",
		role: spec.RoleAdmin, place: onLeaderIfAny}, getStore)
	answer(a, route{pattern: "POST /v1/store/verify", id: "verifyStore", summary: "Read every stored file, repair what can be, and name what is lost",
		role: spec.RoleAdmin}, verifyStore)
}

func getStore(c *call, _ *noInput) (spec.StoreStatus, error) {
	if err := c.needStoredFiles(); err != nil {
		return spec.StoreStatus{}, err
	}
	status, err := c.api.node.Files().Status(c.r.Context())
	if err != nil {
		return status, unavailable("%v", err)
	}
	if status.StoreLocation = c.api.config.Bucket.Location(); !onDisksAlone(status.StoreLocation) {
		status.Copies = 0
	}
	return status, nil
}

func verifyStore(c *call, _ *noInput) (spec.StoreCheck, error) {
	if err := c.needStoredFiles(); err != nil {
		return spec.StoreCheck{}, err
	}
	verify := c.api.config.Bucket.Verify
	if onDisksAlone(c.api.config.Bucket.Location()) {
		verify = c.api.node.Files().Verify
	}
	check, err := verify(c.r.Context())
	if err != nil {
		return check, unavailable("%v", err)
	}
	return check, nil
}

func (c *call) needStoredFiles() error { return needFormat2("stored files need", c.api.node.Format()) }

func needFormat2(what string, format int) error {
	if format < 2 {
		return spec.Errorf(spec.CodeConflict, `%s format 2, and the cluster has format %d: run "titan cluster upgrade"`, what, format)
	}
	return nil
}

func onDisksAlone(l spec.StoreLocation) bool { return l.Location == spec.StoreDisks && l.Move == nil }
