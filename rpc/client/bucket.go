package client

import (
	"context"

	"github.com/titan/titan/spec"
)

// UseStore has stored files kept in a bucket, or on the servers' disks. The leader tries
// a bucket first, and afterwards moves what exists in the background. For the bucket
// that is in use, it only replaces the keys.
func (c *Client) UseStore(ctx context.Context, change spec.StoreChange) (spec.StoreLocation, error) {
	return call[spec.StoreLocation](ctx, c, put("store", "location"), change)
}
