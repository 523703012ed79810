package client

import (
	"context"

	"github.com/titan/titan/spec"
)

// WhoAmI says whom the client's token stands for.
func (c *Client) WhoAmI(ctx context.Context) (spec.Caller, error) {
	return call[spec.Caller](ctx, c, get(nil, "whoami"), nil)
}

// Tokens lists the tokens, without their text.
func (c *Client) Tokens(ctx context.Context, p Paging) (spec.Page[spec.TokenStatus], error) {
	return list[spec.TokenStatus](ctx, c, p, nil, "tokens")
}

// CreateToken makes a token. Its text is in this answer and nowhere else.
func (c *Client) CreateToken(ctx context.Context, r spec.TokenRequest) (spec.TokenStatus, error) {
	return call[spec.TokenStatus](ctx, c, post(nil, "tokens"), r)
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.send(ctx, remove(nil, "tokens", name), nil)
}

// Tenants lists those that the client's token may see, with their settings.
func (c *Client) Tenants(ctx context.Context, p Paging) (spec.Page[spec.TenantStatus], error) {
	return list[spec.TenantStatus](ctx, c, p, nil, "tenants")
}

// UpdateTenant changes the settings that update gives, and returns them all.
func (c *Client) UpdateTenant(ctx context.Context, name string, update spec.TenantUpdate) (spec.TenantStatus, error) {
	return call[spec.TenantStatus](ctx, c, patch("tenants", name), update)
}

// Connections lists the connections, without their addresses or credentials.
func (c *Client) Connections(ctx context.Context, p Paging) (spec.Page[spec.ConnectionStatus], error) {
	return list[spec.ConnectionStatus](ctx, c, p, nil, "connections")
}

// PutConnection creates or replaces a connection.
func (c *Client) PutConnection(ctx context.Context, connection spec.Connection) error {
	return c.send(ctx, put("connections", connection.Name), connection)
}

// DeleteConnection removes a connection.
func (c *Client) DeleteConnection(ctx context.Context, name string) error {
	return c.send(ctx, remove(nil, "connections", name), nil)
}
