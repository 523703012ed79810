package workload

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// pageThroughRuns lists and searches runs in small pages while they move. It waits for
// format 2, and then goes on until one list is whole.
func (w *Workload) pageThroughRuns(ctx, pace context.Context, r *rand.Rand) {
	if !w.awaitFormat2(ctx) {
		return
	}
	for listed := false; pause(ctx, r, 600*time.Millisecond) && (pace.Err() == nil || !listed); {
		var own *lab.Node
		if r.IntN(2) == 0 {
			own = w.anyVoter()
		}
		listed = w.listRuns(ctx, r, own) || listed
	}
}

// ListFrom has a server list runs from its own index, back to back, until ctx ends. While the
// index is built anew a list waits for it, and runs move meanwhile.
func (w *Workload) ListFrom(ctx context.Context, r *rand.Rand, server *lab.Node) {
	for ctx.Err() == nil {
		if !w.listRuns(ctx, r, server) {
			lab.Sleep(ctx, 10*time.Millisecond)
		}
	}
}

// listRuns records one list, and reports whether it got every page. They are from a
// server's own state or, if that is nil, each from any server.
func (w *Workload) listRuns(ctx context.Context, r *rand.Rand, own *lab.Node) bool {
	listing, query := drawListing(r)
	if own != nil {
		listing.Stale = own.Name
		query.Set("stale", "true")
	}
	listing.From = w.Recorder.Now().At
	runs, warning, err := pages[spec.RunStatus]("/v1/runs?"+query.Encode(), func(request lab.Request) error {
		request.Timeout = 0 // or a paused server would hold the client up for long
		return w.client.Do(ctx, cmp.Or(own, w.anyVoter()), request)
	})
	if err != nil {
		return false
	}
	listing.To, listing.Warning = w.Recorder.Now().At, warning
	for _, run := range runs {
		listing.Runs = append(listing.Runs, run.ID)
	}
	w.Recorder.Record(func(h *history.History) { h.Archive.Listings = append(h.Archive.Listings, listing) })
	return true
}

func drawListing(r *rand.Rand) (history.Listing, url.Values) {
	listing, query := history.Listing{Tenant: historian.tenant}, url.Values{"limit": {pick(r, "5", "20")}}
	switch r.IntN(6) {
	case 0:
		listing.Tenant = ""
		query.Set("limit", "60")
	case 1:
		listing.Tenant, listing.Search = "", "keyed"
	case 2:
		listing.Search = pick(r, "night", "ly", "ed-1", "7")
	case 3:
		listing.Workflow = pick(r, revisitedWorkflows...)
		query.Set("workflow", listing.Workflow)
	case 4:
		listing.Workflow = pick(r, revisitedWorkflows...)
		query.Set("label", nameLabel+"="+listing.Workflow)
	}
	if listing.Search != "" {
		query.Set("search", listing.Search)
	}
	query.Set("tenant", cmp.Or(listing.Tenant, spec.DefaultTenant))
	return listing, query
}
