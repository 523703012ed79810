package mcp

import (
	"context"
	"fmt"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

type keyName struct {
	Key name `json:"key"`
}

type keysArguments struct {
	Prefix string `json:"prefix,omitempty" jsonschema:"Only keys that start with this."`
	paging
}

type conditionalKey struct {
	keyName
	IfRevision *uint64 `json:"if_revision,omitempty" jsonschema:"Act only if the key is at this revision; 0 means only if it is absent."`
}

type putArguments struct {
	conditionalKey
	Value string `json:"value"`
	TTL   string `json:"ttl,omitempty" jsonschema:"Remove the key after so long, such as 90s or 2d."`
}

func (t *tools) addStoreTools() {
	const lookup = "kv_list shows the keys."
	add(t, tool{
		name: "kv_get", description: "Read a value, in full, from the key-value store that jobs share.", lookup: lookup,
	}, func(ctx context.Context, a keyName) (spec.Value, error) {
		return t.client.Value(ctx, string(a.Key))
	})
	add(t, tool{
		name: "kv_list", description: "List the keys of the key-value store, with the start of each value.",
	}, func(ctx context.Context, a keysArguments) (spec.Page[spec.Value], error) {
		return readPage(ctx, a.paging, func(ctx context.Context, p client.Paging) (spec.Page[spec.Value], error) {
			return t.client.Values(ctx, a.Prefix, p)
		}, clipValue)
	})
	add(t, tool{
		name: "kv_put", access: writes, description: "Set a key in the key-value store, to at most 64 KiB.",
	}, t.putValue)
	add(t, tool{
		name: "kv_delete", access: writes, description: "Remove a key from the key-value store.", lookup: lookup,
	}, func(ctx context.Context, a conditionalKey) (deletion, error) {
		return deletion{Deleted: string(a.Key)}, t.client.DeleteValue(ctx, string(a.Key), a.IfRevision)
	})
}

func (t *tools) putValue(ctx context.Context, a putArguments) (spec.Value, error) {
	write := spec.ValueWrite{Value: a.Value, IfRevision: a.IfRevision}
	if a.TTL != "" {
		var err error
		if write.TTL, err = spec.ParseDuration(a.TTL); err != nil {
			return spec.Value{}, fmt.Errorf("ttl: %w", err)
		}
	}
	value, err := t.client.PutValue(ctx, string(a.Key), write)
	return clipValue(value), err
}

func clipValue(v spec.Value) spec.Value {
	v.Value = clip(v.Value, maxTextBytes)
	return v
}
