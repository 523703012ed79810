package files

import (
	"context"

	"github.com/titan/titan/blob/transfer"
)

// signPut reports whether the worker is to write to a bucket. The bytes are charged
// when it confirms, so that its tries during an outage do not add up.
func (s *Server) signPut(ctx context.Context, c *transfer.Call) (signed bool, err error) {
	if s.config.Bucket != nil {
		c.Reply.Bucket, c.Reply.Place, err = s.config.Bucket.SignPut(ctx, c.Blob.Key(), c.Blob.Size)
	}
	return c.Reply.Bucket != nil, err
}

func (s *Server) signGet(ctx context.Context, c *transfer.Call) (signed bool, err error) {
	if s.config.Bucket != nil && !c.Relay {
		c.Reply.Bucket, err = s.config.Bucket.SignGet(ctx, c.Blob.Key())
	}
	return c.Reply.Bucket != nil, err
}

func (s *Server) confirm(ctx context.Context, c *transfer.Call) (err error) {
	if s.config.Bucket == nil {
		return refuse("this server signs nothing")
	}
	c.Reply.Place, err = s.config.Bucket.Confirm(ctx)
	return err
}
