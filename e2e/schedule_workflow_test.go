package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/internal/testnats"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func wantRefusal(t *testing.T, c *testcluster.Cluster, part string, args ...string) {
	t.Helper()
	if result := c.CLI(args...); result.Code == 0 || !strings.Contains(result.Stderr, part) {
		t.Errorf("titan %q gives %+v, want a refusal with %q", args, result, part)
	}
}

func wantJobOutput(t *testing.T, c *testcluster.Cluster, run, want string, flags ...string) {
	t.Helper()
	c.MustCLI(append([]string{"run", "wait", run}, flags...)...)
	if got := c.MustCLI(append([]string{"job", "logs", run + "/say"}, flags...)...); got != want {
		t.Errorf("run %s printed %q, want %q", run, got, want)
	}
}

func TestNamedWorkflowsAndTheirSchedules(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Workers: 1})
	apply := func(word string) {
		c.MustCLI("workflow", "apply", c.WriteFile("greet.yaml", fmt.Sprintf(`
name: greet
params: {WHO: world}
jobs:
  - {id: hold, type: gate}
  - {id: say, depends_on: hold, command: echo %s $WHO $TITAN_SCHEDULED_DATE $TITAN_PAYLOAD}
`, word)))
	}
	finish := func(run, want string) {
		t.Helper()
		c.MustCLI("job", "approve", run+"/hold")
		wantJobOutput(t, c, run, want)
	}
	schedule := c.WriteFile("daily.yaml", `
name: daily
cron: "30 0 * * *"
timezone: Europe/Berlin
paused: true
action: {start: {workflow: greet, params: {WHO: cron}}}
`)
	wantRefusal(t, c, "greet", "schedule", "apply", schedule)
	apply("hello")
	c.MustCLI("schedule", "apply", schedule)
	wantRefusal(t, c, "daily", "workflow", "delete", "greet")

	// A run keeps the revision that it began with, and the schedule follows the name.
	backfill := func(from, to string) (result spec.BackfillResult) {
		c.JSON(&result, "schedule", "backfill", "daily", "--from", from+"T00:00:00Z", "--to", to+"T00:00:00Z", "--parallel", "5")
		return result
	}
	backfill("2020-01-01", "2020-01-02")
	apply("goodbye")
	if result := backfill("2020-01-01", "2020-01-03"); len(result.Fired) != 1 || result.Kept != 1 {
		t.Errorf("an overlapping backfill gives %+v", result)
	}
	finish("daily@1577921400", "hello cron 2020-01-02")
	finish("daily@1578007800", "goodbye cron 2020-01-03")

	// One id is one run, which is found by its correlation id too.
	api := c.Client()
	start := spec.Start{Workflow: "greet", ID: "order-7", Payload: json.RawMessage(`7`), CorrelationID: "ticket-1"}
	for _, created := range []bool{true, false} {
		if admission, err := api.Start(t.Context(), start); err != nil || admission.Created != created {
			t.Fatalf("start gives %+v, %v", admission, err)
		}
		apply("welcome")
	}
	finish("order-7", "goodbye world 7")
	if page, err := api.Runs(t.Context(), client.RunFilter{CorrelationID: "ticket-1"}, client.Paging{}); err != nil || len(page.Items) != 1 || page.Items[0].ID != "order-7" {
		t.Errorf("the correlation id finds %+v, %v", page, err)
	}
	wantRefusal(t, c, "order-7", "workflow", "start", "greet", "--id", "order-7", "--param", "WHO=else")
	wantRefusal(t, c, "WHOM", "workflow", "start", "greet", "--param", "WHOM=x")

	c.MustCLI("schedule", "delete", "daily")
	c.MustCLI("workflow", "delete", "greet")
	wantRefusal(t, c, "greet", "workflow", "start", "greet")
	wantJobOutput(t, c, "order-7", "goodbye world 7")
}

func TestStartMessagesOnNATS(t *testing.T) {
	t.Parallel()
	bus := testnats.Start(t)
	c := testcluster.Start(t, testcluster.Options{Servers: 3, Workers: 1, Secure: true})
	api := c.Client()
	workflow := c.WriteFile("greet.yaml", "name: greet\njobs: [{id: say, command: echo $TITAN_TENANT $TITAN_PAYLOAD}]")
	for _, tenant := range []string{"acme", "other"} {
		c.MustCLI("workflow", "apply", workflow, "--tenant", tenant)
	}
	grant := func(subscribe bool, tenants ...string) {
		if err := api.PutConnection(t.Context(), spec.Connection{Name: "bus", Kind: spec.ConnectionNATS, URL: bus.URL, Tenants: tenants, Subscribe: subscribe}); err != nil {
			t.Fatal(err)
		}
	}
	// A sender repeats its message until it is answered, as one must across an election.
	await := func(message, want string) {
		t.Helper()
		testcluster.Eventually(t, want, func() error {
			reply, err := bus.Conn.Request("titan.workflow.start", []byte(message), testcluster.WaitLimit/10)
			if err == nil && !strings.Contains(string(reply.Data), want) {
				err = fmt.Errorf("the reply is %s", reply.Data)
			}
			return err
		})
	}
	const first, second = `{"workflow": "greet", "tenant": "acme", "id": "r1", "payload": 1}`, `{"workflow": "greet", "tenant": "other", "id": "r2"}`
	grant(true, "acme")
	await(first, `{"id":"r1",`)
	await(second, `"code":"forbidden"`)
	wantJobOutput(t, c, "r1", "acme 1", "--tenant", "acme")
	wantRefusal(t, c, "r2", "run", "status", "r2", "--tenant", "other")

	c.KillLeader()
	await(first, `{"id":"r1","created":false`)
	await(strings.Replace(first, `"payload": 1`, `"payload": 2`, 1), `"code":"conflict"`)

	// A schedule's own message needs no id.
	relay := c.WriteFile("relay.yaml", `
name: relay
cron: "@yearly"
paused: true
action: {nats: {connection: bus, subject: titan.workflow.start, mode: request, body: {workflow: greet, payload: 3}}}
`)
	wantRefusal(t, c, "bus", "schedule", "apply", relay, "--tenant", "other")
	c.MustCLI("schedule", "apply", relay, "--tenant", "acme")
	c.MustCLI("schedule", "trigger", "relay", "--tenant", "acme")
	firing := settledFiring(t, c, "relay", "--tenant", "acme")
	if !strings.Contains(firing.Reply, firing.ID) {
		t.Fatalf("the firing is %+v", firing)
	}
	wantJobOutput(t, c, firing.ID, "acme 3", "--tenant", "acme")

	grant(true, "acme", "other")
	await(second, `{"id":"r2",`)
	grant(false, "acme", "other")
	testcluster.Until(t, "the subscription to end", func() bool {
		_, err := bus.Conn.Request("titan.workflow.start", []byte(second), testcluster.WaitLimit/10)
		return errors.Is(err, nats.ErrNoResponders)
	})
	for _, server := range c.Servers {
		if strings.Contains(server.Log(), testnats.Password) {
			t.Errorf("%s logged the connection's password", server.Name)
		}
	}
}
