package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// querySyntax would mean something to SQL, to a full-text query or to a pattern.
var querySyntax = []string{"%", `"`, "*", "(", "a OR b", "NEAR(a b)", "' OR '1'='1", `\`, "a*", "^a", ".*", "terms:a", "é", "a=b"}

func TestHistoryIsSearchedAlikeInMemoryAndInTheArchive(t *testing.T) {
	f := startFleet(t, testcluster.Options{})
	api := f.raw(f.Servers[0])
	for _, name := range []string{"nightly-etl", "deploy"} {
		f.apply(name, `{params: {DAY: monday}, jobs: [{id: gate, type: gate}, {id: second, type: gate, depends_on: gate}]}`)
	}
	api.do("PUT /v1/schedules/yearly", `{"schedule": {"cron": "0 0 29 2 *", "action": {"start": {"workflow": "deploy"}}}}`).want(200)
	decide := func(run, verb string) { api.do("POST /v1/runs/"+run+"/"+verb, "").want(200) }
	// The open runs lie between the others, so that a page takes from both places.
	for _, r := range []struct{ id, workflow, by, more, verbs string }{
		{"Load_1", "nightly-etl", "ann", `"labels": {"team": "data", "env": "prod"}`, "approve approve"},
		{"open-a", "nightly-etl", "bob", `"labels": {"team": "data"}`, ""},
		{"LoadX1", "nightly-etl", "bob", `"labels": {"team": "data", "env": ""}, "params": {"DAY": "friday"}`, "reject"},
		{"abcxbcd", "deploy", "ann", `"correlation_id": "order-7"`, "cancel"},
		{"open-b", "deploy", "ann", `"correlation_id": "order-7", "params": {"DAY": "friday"}`, ""},
		{"near.or", "deploy", "annie", `"labels": {"team": "database"}`, "approve approve"},
	} {
		api.do("POST /v1/starts", fmt.Sprintf(`{"id": %q, "workflow": %q, %s}`, r.id, r.workflow, r.more), "Titan-User", r.by).want(200)
		for verb := range strings.FieldsSeq(r.verbs) {
			decide(r.id, verb)
		}
	}
	fired, err := f.api.TriggerSchedule(t.Context(), "yearly")
	f.check(err)
	f.cancel(fired.Run)
	other, odd := f.inTenant("other"), map[string]string{}
	for i, text := range querySyntax {
		odd[fmt.Sprint("k", i)] = text
	}
	_, err = other.api.Submit(t.Context(), spec.Submission{ID: "odd-load", Source: oneGate, Labels: odd})
	f.check(err)
	other.cancel("odd-load")
	middle, err := f.api.Run(t.Context(), "abcxbcd")
	f.check(err)

	type search = client.RunSearch
	type filter = client.RunFilter
	type pairs = map[string]string
	all := fired.Run + " near.or open-b abcxbcd LoadX1 open-a Load_1"
	wantAll := func() {
		t.Helper()
		for _, c := range []struct {
			search search
			want   string
		}{
			{search{}, all},
			{search{AllTenants: true}, "odd-load " + all},
			{search{AllTenants: true, Text: "load"}, "odd-load LoadX1 Load_1"},
			{search{Text: "LOAD"}, "LoadX1 Load_1"},
			{search{Text: "d_1"}, "Load_1"},
			{search{Text: "_"}, "Load_1"},
			{search{Text: "x"}, "abcxbcd LoadX1"},
			{search{Text: "OR"}, "near.or"},
			{search{Text: "NEAR"}, "near.or"},
			{search{Text: "ly-e"}, "LoadX1 open-a Load_1"},
			// Each three letters of it are in an id, and the whole is in none.
			{search{Text: "abcd"}, ""},
			{search{RunFilter: filter{State: spec.RunRunning}}, "open-b open-a"},
			{search{RunFilter: filter{State: spec.RunCompleted}}, "near.or Load_1"},
			{search{RunFilter: filter{State: spec.RunFailed}}, "LoadX1"},
			{search{RunFilter: filter{Workflow: "nightly-etl"}}, "LoadX1 open-a Load_1"},
			{search{RunFilter: filter{Workflow: "nightly"}}, ""},
			{search{RunFilter: filter{Schedule: "yearly"}}, fired.Run},
			{search{RunFilter: filter{CorrelationID: "order-7"}}, "open-b abcxbcd"},
			{search{By: "ann"}, "open-b abcxbcd Load_1"},
			{search{Labels: pairs{"team": "data"}}, "LoadX1 open-a Load_1"},
			{search{Labels: pairs{"team": "data", "env": "prod"}}, "Load_1"},
			{search{Labels: pairs{"env": ""}}, "LoadX1"},
			{search{Labels: pairs{"DAY": "friday"}}, ""},
			{search{Params: pairs{"DAY": "friday"}}, "open-b LoadX1"},
			{search{Params: pairs{"DAY": "monday"}, By: "ann", Text: "load"}, "Load_1"},
			{search{Since: middle.CreatedAt}, fired.Run + " near.or open-b abcxbcd"},
			{search{Until: middle.CreatedAt}, "LoadX1 open-a Load_1"},
			{search{Since: middle.CreatedAt, Until: middle.CreatedAt.Add(time.Nanosecond)}, "abcxbcd"},
			{search{Since: middle.CreatedAt.AddDate(1000, 0, 0)}, ""},
			{search{Since: middle.CreatedAt.AddDate(-1000, 0, 0), Until: middle.CreatedAt.AddDate(1000, 0, 0)}, all},
		} {
			f.wantFound(c.search, c.want)
		}
		other.wantFound(search{Labels: odd}, "odd-load")
		for _, text := range querySyntax {
			f.wantFound(search{AllTenants: true, Text: text}, "")
			f.wantFound(search{AllTenants: true, By: text, Labels: pairs{"team": text}}, "")
		}
	}
	jobs := func(state spec.JobState, length int) (ids []string) {
		for _, job := range everyPage(f, length, func(ctx context.Context, p client.Paging) (spec.Page[spec.JobStatus], error) {
			return f.api.Jobs(ctx, client.JobFilter{State: state}, p)
		}) {
			ids = append(ids, job.Run+"/"+job.ID)
		}
		return ids
	}
	wantAll()
	inMemory := map[spec.JobState][]string{}
	for _, state := range []spec.JobState{"", spec.JobCompleted, spec.JobFailed, spec.JobCancelled, spec.JobApproval} {
		inMemory[state] = jobs(state, 1000)
	}
	begun, err := f.api.Runs(t.Context(), filter{}, client.Paging{Limit: 3})
	f.check(err)

	f.restartWith(archiveSoon...)
	f.awaitArchived("runs", 6)
	wantAll()
	for state, want := range inMemory {
		for _, length := range []int{1, 3} {
			if got := jobs(state, length); len(got) == 0 || !slices.Equal(got, want) {
				t.Errorf("in pages of %d, the jobs with the state %q are %q, want %q", length, state, got, want)
			}
		}
	}
	if rest, err := f.api.Runs(t.Context(), filter{}, client.Paging{Cursor: begun.Next}); err != nil || len(rest.Items) != 4 || rest.Items[0].ID != "abcxbcd" {
		t.Errorf("a cursor from before the archiving leads to %+v: %v", rest, err)
	}
	for query, word := range map[string]string{
		"label=team": "NAME=VALUE", "param==x": "NAME=VALUE", "since=yesterday": "since", "cursor=!": "cursor",
		"since=2020-01-02T00:00:00Z&until=2020-01-01T00:00:00Z": "before",
	} {
		api.do("GET /v1/runs?"+query, "").want(400, word)
	}
	api.do("GET /v1/runs?search="+strings.Repeat("x", 513), "").want(413, "512")
}

func TestHistoryKeepsFiringsPastThoseInMemory(t *testing.T) {
	const count = 1100
	f := startFleet(t, testcluster.Options{Bulk: true, ServerArgs: archiveSoon})
	api := f.raw(f.Servers[0])
	f.apply("flow", `jobs: [{id: gate, type: gate, timeout: 1ms}]`)
	from := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	create := func() {
		api.do("PUT /v1/schedules/tick", `{"schedule": {"cron": "* * 1 1 *", "action": {"start": {"workflow": "flow"}}}}`).want(200)
		f.check(f.api.PauseSchedule(t.Context(), "tick"))
	}
	backfill := func(from time.Time, minutes int) spec.BackfillResult {
		result, err := f.api.Backfill(t.Context(), "tick", spec.Backfill{From: from, To: from.Add(time.Duration(minutes) * time.Minute), Parallel: minutes})
		f.check(err)
		return result
	}
	firings := func() []spec.Firing {
		all := everyPage(f, 250, func(ctx context.Context, p client.Paging) (spec.Page[spec.Firing], error) {
			return f.api.Firings(ctx, "tick", p)
		})
		// On New Year's Day it may have fired by itself before it was paused.
		return slices.DeleteFunc(all, func(firing spec.Firing) bool { return firing.Cause != "backfill" })
	}
	create()
	backfill(from, count)
	f.awaitArchived("runs", count)
	testcluster.Until(t, "the oldest firings to be archived", func() bool { return f.archived("firings") >= count-1000 })
	listed := firings()
	if len(listed) != count {
		t.Fatalf("%d firings are listed, want %d", len(listed), count)
	}
	for i, firing := range listed {
		if !firing.ScheduledAt.Equal(from.Add(time.Duration(count-1-i)*time.Minute)) || firing.RunState != spec.RunFailed {
			t.Fatalf("firing %d is %+v", i, firing)
		}
	}
	if again := backfill(from, count); again.Kept != count {
		t.Errorf("a second backfill fired %d again", len(again.Fired))
	}
	api.do("GET /v1/schedules/tick/firings?tenant=other", "").want(404)

	f.check(f.api.DeleteSchedule(t.Context(), "tick"))
	create()
	backfill(from.AddDate(1, 0, 0), 2)
	if listed := firings(); len(listed) != 2 || listed[1].ScheduledAt.Year() != 2021 {
		t.Errorf("a new schedule of the same name has %d firings", len(listed))
	}
}
