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
		listing, query := drawListing(r)
		server := w.anyVoter
		if r.IntN(2) == 0 {
			one := server()
			listing.Stale, server = one.Name, func() *lab.Node { return one }
			query.Set("stale", "true")
		}
		listing.From = w.Recorder.Now().At
		runs, warning, err := pages[spec.RunStatus]("/v1/runs?"+query.Encode(), func(request lab.Request) error {
			request.Timeout = 0 // or a paused server would hold the client up for long
			return w.client.Do(ctx, server(), request)
		})
		if err != nil {
			continue
		}
		listing.To, listing.Warning, listed = w.Recorder.Now().At, warning, true
		for _, run := range runs {
			listing.Runs = append(listing.Runs, run.ID)
		}
		w.Recorder.Record(func(h *history.History) { h.Archive.Listings = append(h.Archive.Listings, listing) })
	}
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
