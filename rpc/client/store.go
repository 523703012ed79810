package client

import (
	"context"
	"strconv"
	"unicode/utf8"

	"github.com/titan/titan/spec"
)

// Values lists the keys of the store that start with prefix, with their values.
func (c *Client) Values(ctx context.Context, prefix string, p Paging) (spec.Page[spec.Value], error) {
	return list[spec.Value](ctx, c, p, query("prefix", prefix), "kv")
}

// Value reads a key.
func (c *Client) Value(ctx context.Context, key string) (spec.Value, error) {
	return call[spec.Value](ctx, c, get(nil, "kv", key), nil)
}

// PutValue sets a key. A failed condition gives spec.CodeConflict.
func (c *Client) PutValue(ctx context.Context, key string, w spec.ValueWrite) (spec.Value, error) {
	if err := checkText(w.Value); err != nil {
		return spec.Value{}, err
	}
	return call[spec.Value](ctx, c, put("kv", key), w)
}

// DeleteValue removes a key, if it is at ifRevision or that is nil.
func (c *Client) DeleteValue(ctx context.Context, key string, ifRevision *uint64) error {
	values := query()
	if ifRevision != nil {
		values.Set("if_revision", strconv.FormatUint(*ifRevision, 10))
	}
	return c.send(ctx, remove(values, "kv", key), nil)
}

// Secrets lists the names of the secrets. Their values cannot be read.
func (c *Client) Secrets(ctx context.Context, p Paging) (spec.Page[spec.SecretStatus], error) {
	return list[spec.SecretStatus](ctx, c, p, nil, "secrets")
}

// PutSecret sets a secret.
func (c *Client) PutSecret(ctx context.Context, name, value string) error {
	if err := checkText(value); err != nil {
		return err
	}
	return c.send(ctx, put("secrets", name), spec.SecretWrite{Value: value})
}

// DeleteSecret removes a secret.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.send(ctx, remove(nil, "secrets", name), nil)
}

// checkText refuses the bytes that JSON would replace in silence.
func checkText(value string) error {
	if !utf8.ValidString(value) {
		return spec.Errorf(spec.CodeInvalid, "the value is not UTF-8 text: encode it first, with base64 for example")
	}
	return nil
}
