package client

import (
	"context"
	"io"

	"github.com/titan/titan/spec"
)

// CopyServiceLog writes the output of one replica of a live service to w, each
// byte once. It works after the run that started the service has been pruned.
// Without Attempt, following goes on through restarts and replacements until the
// service is stopped.
func (c *Client) CopyServiceLog(ctx context.Context, w io.Writer, service string, replica int, o LogOptions) error {
	q := o.query(o.Attempt)
	var wanted, reading int64 // fences
	var attempt int
	for answered := false; ; answered = true {
		values := q.values()
		if replica != 0 {
			values.Set("replica", number(replica))
		}
		if wanted != 0 {
			values.Set("fence", number(wanted))
		}
		chunk, fence, err := c.readLog(ctx, get(values, "services", service, "log"), q.Wait)
		switch {
		case answered && o.Follow && Code(err) == spec.CodeNotFound:
			return nil
		case err != nil:
			return err
		case fence == 0 && o.Follow && o.Attempt == 0:
			continue // it has yet to start
		case fence == 0 || reading != 0 && fence != reading && (!o.Follow || o.Attempt != 0):
			if reading != 0 && o.OnPartial != nil {
				o.OnPartial(attempt) // the service was replaced in the middle of the copy
			}
			return nil
		}
		if fence != reading && o.OnAttempt != nil {
			o.OnAttempt(chunk.Attempt)
		}
		if err := o.write(w, chunk); err != nil {
			return err
		}
		reading, wanted, attempt = fence, fence, chunk.Attempt
		exhausted := q.exhausted(chunk)
		q.Attempt, q.Offset, q.Tail = 0, chunk.Next, 0
		switch {
		case chunk.Done && o.Follow && o.Attempt == 0:
			wanted, q.Offset = fence+1, 0
		case chunk.Done || !o.Follow && exhausted:
			return nil
		}
	}
}
