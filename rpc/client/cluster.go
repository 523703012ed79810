package client

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/titan/titan/spec"
)

// Cluster describes the servers and workers.
func (c *Client) Cluster(ctx context.Context) (spec.ClusterStatus, error) {
	return call[spec.ClusterStatus](ctx, c, get(nil, "cluster"), nil)
}

// StateHash returns the hash of the answering server's own copy of the state.
// To compare replicas, give each a client of its own.
func (c *Client) StateHash(ctx context.Context) (spec.StateHash, error) {
	return call[spec.StateHash](ctx, c, get(nil, "cluster", "hash"), nil)
}

// Summary counts the tenant's jobs.
func (c *Client) Summary(ctx context.Context) (spec.Summary, error) {
	return call[spec.Summary](ctx, c, get(nil, "summary"), nil)
}

// Workers lists the workers.
func (c *Client) Workers(ctx context.Context, p Paging) (spec.Page[spec.WorkerStatus], error) {
	return list[spec.WorkerStatus](ctx, c, p, nil, "workers")
}

// DrainWorker tells a worker to take no more jobs and leave.
func (c *Client) DrainWorker(ctx context.Context, name string) error {
	return c.send(ctx, post(nil, "workers", name, "drain"), nil)
}

// TransferLeadership hands leadership to a server, or to any if to is empty.
func (c *Client) TransferLeadership(ctx context.Context, to string) error {
	return c.send(ctx, post(query("to", to), "cluster", "transfer"), nil)
}

// RemoveServer takes a server out, unless that would lose the majority.
func (c *Client) RemoveServer(ctx context.Context, name string) error {
	return c.send(ctx, remove(nil, "cluster", "servers", name), nil)
}

// Backup writes a backup of the whole cluster to w. After an error, discard
// what was written.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	r := get(nil, "cluster", "backup")
	r.stream = true
	r.read = func(response *http.Response) error {
		if _, err := io.Copy(w, response.Body); err != nil {
			return finalError{fmt.Errorf("copy the backup: %w", err)}
		}
		return nil
	}
	return c.send(ctx, r, nil)
}

// Watch calls changed whenever the state may have changed, a few times a
// second at most, until ctx ends or an outage outlasts Options.WaitThrough.
func (c *Client) Watch(ctx context.Context, changed func()) error {
	r := get(nil, "events")
	r.stream, r.patient = true, true
	r.read = func(response *http.Response) error {
		changed() // anything may have happened while there was no stream
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if name, ok := strings.CutPrefix(lines.Text(), "event:"); ok && strings.TrimSpace(name) == "changed" {
				changed()
			}
		}
		return nil
	}
	for {
		if err := c.send(ctx, r, nil); err != nil {
			return err
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
