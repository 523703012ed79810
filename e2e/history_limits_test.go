package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

// longList takes whether its list is cached, and what its fan-out waits for.
const longList = `
name: long
jobs:
  - {id: list, cache: %s, command: 'echo "items=[$(seq 2000 | paste -sd, -)]" >>"$TITAN_OUTPUT"'}
  - {id: gate, type: gate}
  - {id: fan, depends_on: %s, each: list.items, command: "true", requirement: absent}`

func TestHistoryATenantCannotPassItsLimitInBytes(t *testing.T) {
	const limit = 100 << 10
	f := startFleet(t, testcluster.Options{Workers: 1, ServerArgs: archiveSoon})
	api := f.raw(f.Servers[0])
	f.submit("warm", fmt.Sprintf(longList, "true", "[list, gate]"))
	f.awaitJob("warm", "list", "completed: completed")
	f.cancel("warm")
	api.do("PATCH /v1/tenants/default", fmt.Sprintf(`{"max_state_bytes": %d}`, limit)).want(200)
	wantWithin := func(least int64) {
		t.Helper()
		tenants, err := f.api.Tenants(t.Context(), client.Paging{})
		f.check(err)
		if own := tenants.Items[0]; own.Name != "default" || own.MaxStateBytes != limit || own.StateBytes < least || own.StateBytes > limit {
			t.Errorf("the tenant is %+v, want between %d and %d bytes", own, least, limit)
		}
	}
	named := []string{"tenant default", fmt.Sprint(limit), "titan tenant set --max-state-bytes"}

	large := "{env: {BIG: " + strings.Repeat("x", 60<<10) + "}, jobs: [{id: gate, type: gate}]}"
	f.submit("first", large)
	wantWithin(60 << 10)
	api.do("POST /v1/runs", large, "Content-Type", "application/yaml").want(429, named...)
	api.do("PUT /v1/workflows/large", large, "Content-Type", "application/yaml").want(429, named...)
	api.do("POST /v1/runs/first/jobs", `jobs: [{id: more, command: "echo `+strings.Repeat("x", 60<<10)+`"}]`, "Content-Type", "application/yaml").want(429, named...)
	f.apply("small", oneGate)
	api.do("PUT /v1/schedules/large", `{"schedule": {"cron": "@yearly", "action": {"start": {"workflow": "small", "payload": "`+strings.Repeat("x", 60<<10)+`"}}}}`).want(429, named...)
	for _, run := range []string{"one", "two"} {
		f.inTenant("other").submit(run, large)
	}
	f.wantFound(client.RunSearch{}, "first warm")

	// An ended run makes room, and takes it again only if it is retried.
	f.cancel("first")
	f.submit("second", large)
	f.awaitArchived("runs", 2)
	wantUnchanged := f.recordAnswers("/v1/runs/first")
	api.do("POST /v1/runs/first/retry", "").want(429, named...)
	api.do("POST /v1/runs/first/cancel", "").want(200, `"jobs":0`)
	wantUnchanged("after a retry that was refused")
	f.cancel("second")
	api.do("POST /v1/runs/first/retry", "").want(200)
	wantWithin(60 << 10)
	f.cancel("first")

	// The gate keeps the run open once its items have ended.
	f.submit("outputs", `jobs:
  - {id: fan, each: {range: 8}, command: 'printf "out=%030000d\n" 0 >>"$TITAN_OUTPUT"'}
  - {id: gate, type: gate}`)
	testcluster.Until(t, "the items to end", func() bool {
		fan, err := f.api.Job(t.Context(), "outputs", "fan")
		return err == nil && fan.Items[spec.JobCompleted] == 3 && fan.Items[spec.JobFailed] == 5
	})
	wantWithin(90_000)
	api.do("GET /v1/runs/outputs/jobs?state=failed", "").want(200, append(named, "its outputs cannot be stored")...)
	f.cancel("outputs")

	// A list that fits can make items that do not, whatever sets them off.
	api.do("POST /v1/runs", `jobs: [{id: fan, each: {range: 2000}, command: "true"}]`, "Content-Type", "application/yaml").want(429, named...)
	for run, workflow := range map[string]string{
		"direct": fmt.Sprintf(longList, "false", "list"), "gated": fmt.Sprintf(longList, "false", "[list, gate]"), "cached": fmt.Sprintf(longList, "true", "list"),
	} {
		f.submit(run, workflow)
		testcluster.Until(t, "the list of "+run, func() bool {
			list, err := f.api.Job(t.Context(), run, "list")
			return err == nil && list.State == spec.JobCompleted
		})
		wantWithin(0)
		api.do("POST /v1/runs/"+run+"/approve", "").want(200)
		api.do("GET /v1/runs/"+run+"/jobs/fan", "").want(200, append(named, `"state":"failed"`, "its 2000 items cannot be stored")...)
		wantWithin(0)
	}
}
