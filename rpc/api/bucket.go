package api

import (
	"reflect"

	"github.com/titan/titan/spec"
)

func (a *API) addBucketRoutes() {
	answer(a, route{pattern: "PUT /v1/store/location", id: "useStore", summary: "Keep stored files in a bucket or on the servers' disks, and move what exists",
		role: spec.RoleAdmin, body: reflect.TypeFor[spec.StoreChange]()}, useStore)
}

func useStore(c *call, _ *noInput) (spec.StoreLocation, error) {
	change, err := decode[spec.StoreChange](c)
	if err != nil {
		return spec.StoreLocation{}, err
	}
	state, err := c.state()
	if err == nil {
		err = c.api.config.Bucket.Use(c.r.Context(), state, change, c.commit)
	}
	return c.api.config.Bucket.Location(), err
}
