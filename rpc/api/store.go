package api

import (
	"reflect"
	"strconv"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

type listValuesInput struct {
	PageQuery
	Prefix string `query:"prefix"`
}

type keyInput struct {
	Key string `path:"key" doc:"Path-escaped, slashes included."`
}

type conditionalKeyInput struct {
	Key        string `path:"key" doc:"Path-escaped, slashes included."`
	IfRevision string `query:"if_revision" doc:"Go ahead only if the key has this revision. 0 asks that it be absent."`
}

func (a *API) addStoreRoutes() {
	answer(a, route{pattern: "GET /v1/kv", id: "listValues", summary: "List the tenant's store", role: spec.RoleViewer, jobs: true},
		func(c *call, in *listValuesInput) (spec.Page[spec.Value], error) {
			return list(c, func(r reader) (spec.Page[spec.Value], error) { return r.live.Values(c.tenant, in.Prefix, in.paging()) })
		})
	answer(a, route{pattern: "GET /v1/kv/{key}", id: "getValue", summary: "Read a value", role: spec.RoleViewer, jobs: true},
		func(c *call, in *keyInput) (spec.Value, error) {
			return read(c, func(r reader) (spec.Value, error) { return r.live.Value(c.tenant, in.Key) })
		})
	answer(a, route{pattern: "PUT /v1/kv/{key}", id: "putValue", summary: "Set a value",
		role: spec.RoleOperator, jobs: true, body: reflect.TypeFor[spec.ValueWrite]()}, putValue)
	perform(a, route{pattern: "DELETE /v1/kv/{key}", id: "deleteValue", summary: "Delete a value", role: spec.RoleOperator, jobs: true},
		func(c *call, in *conditionalKeyInput) error {
			revision, err := c.condition()
			if err != nil {
				return err
			}
			return c.commit(&fsm.DeleteValue{Key: in.Key, IfRevision: revision})
		})
}

func putValue(c *call, in *conditionalKeyInput) (spec.Value, error) {
	write, err := decode[spec.ValueWrite](c)
	if err != nil {
		return spec.Value{}, err
	}
	revision, err := c.condition()
	if err != nil {
		return spec.Value{}, err
	}
	if revision != nil {
		if write.IfRevision != nil && *write.IfRevision != *revision {
			return spec.Value{}, invalid("if_revision is %d in the query and %d in the body", *revision, *write.IfRevision)
		}
		write.IfRevision = revision
	}
	op, err := fsm.NewPutValue(in.Key, write)
	if err != nil {
		return spec.Value{}, err
	}
	reply, err := c.write(op)
	value := spec.Value{Key: in.Key, Value: write.Value, Revision: reply.Revision}
	if err == nil && write.TTL != 0 {
		// The leader's clock set the expiry, and only the state knows it.
		if stored, err := view.Of(c.api.node.Stale()).Value(c.tenant, in.Key); err == nil && stored.Revision == value.Revision {
			value = stored
		}
	}
	return value, err
}

// condition reads if_revision. An empty one, as from an unset shell variable,
// is refused rather than taken to mean no condition.
func (c *call) condition() (*uint64, error) {
	if !c.query.Has("if_revision") {
		return nil, nil
	}
	revision, err := strconv.ParseUint(c.query.Get("if_revision"), 10, 64)
	if err != nil {
		return nil, invalid("if_revision is a revision or 0, not %q", c.query.Get("if_revision"))
	}
	return &revision, nil
}
