package client

import (
	"context"

	"github.com/titan/titan/spec"
)

// StoreStatus describes the stored files: artifacts, logs and shipped files.
func (c *Client) StoreStatus(ctx context.Context) (spec.StoreStatus, error) {
	return call[spec.StoreStatus](ctx, c, get(nil, "store"), nil)
}

// VerifyStore reads every copy of every stored file, for however long that takes, and
// repairs what it can. A loss is not an error: see StoreCheck.Sound.
func (c *Client) VerifyStore(ctx context.Context) (spec.StoreCheck, error) {
	r := post(nil, "store", "verify")
	r.stream = true
	return call[spec.StoreCheck](ctx, c, r, nil)
}
