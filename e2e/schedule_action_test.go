package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/internal/testnats"
	"github.com/titan/titan/internal/testpostgres"
	"github.com/titan/titan/spec"
)

// replyDropper stands between Titan and another system. On the first connection
// that sends the trigger it lets everything through and nothing more back, so
// the effect happens and the leader never hears of it.
type replyDropper struct {
	url     string
	dropped chan struct{}
	sent    atomic.Int32 // connections that carried the firing's id
}

func dropFirstReply(t *testing.T, target, firing, trigger string) *replyDropper {
	t.Helper()
	address, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	d := &replyDropper{url: strings.Replace(target, address.Host, listener.Addr().String(), 1), dropped: make(chan struct{})}
	var used atomic.Bool
	drop := sync.OnceFunc(func() { close(d.dropped) })
	relay := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", address.Host)
		if err != nil {
			return
		}
		defer far.Close()
		var deaf atomic.Bool
		go func() {
			defer near.Close()
			_, _ = io.Copy(relayFunc(func(data []byte) {
				if deaf.Load() {
					drop()
				} else {
					_, _ = near.Write(data)
				}
			}), far)
		}()
		seen, counted := "", false
		_, _ = io.Copy(relayFunc(func(data []byte) {
			seen += string(data)
			if _, rest, found := strings.Cut(seen, firing); found {
				if !counted {
					counted = true
					d.sent.Add(1)
				}
				if strings.Contains(rest, trigger) && used.CompareAndSwap(false, true) {
					deaf.Store(true)
				}
			}
			_, _ = far.Write(data)
		}), near)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn)
		}
	}()
	return d
}

type relayFunc func([]byte)

func (f relayFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

// outsideSchedule makes a paused schedule and its connection, both of one name.
func outsideSchedule(t *testing.T, c *testcluster.Cluster, url string, action spec.Action) {
	t.Helper()
	name, kind := action.Connection()
	api := c.Client()
	// The timeout outlasts the test, so only a new leader sends again.
	err := api.PutConnection(t.Context(), spec.Connection{Name: name, Kind: kind, URL: url, Tenants: []string{"*"}, Timeout: spec.Duration(5 * time.Minute)})
	if err == nil {
		_, err = api.ApplySchedule(t.Context(), spec.ScheduleRequest{Schedule: spec.Schedule{Name: name, Cron: "@yearly", Paused: true, Action: action}})
	}
	if err != nil {
		t.Fatal(err)
	}
}

// settledFiring waits until a schedule's only firing has its reply or its error.
func settledFiring(t *testing.T, c *testcluster.Cluster, schedule string, flags ...string) (firing spec.Firing) {
	t.Helper()
	testcluster.Eventually(t, "the reply to "+schedule, func() error {
		firings := firingsOf(c, schedule, flags...)
		if len(firings) != 1 || firings[0].State == spec.FiringSending {
			return fmt.Errorf("the history is %+v", firings)
		}
		firing = firings[0]
		return nil
	})
	return firing
}

// killBeforeReply backfills the first instant of 2020 for each schedule, kills
// the leader once every effect has happened, and checks the recorded replies.
func killBeforeReply(t *testing.T, c *testcluster.Cluster, droppers map[string]*replyDropper, replies map[string]string) {
	t.Helper()
	from := time.Unix(1577836800, 0)
	for name, dropper := range droppers {
		if _, err := c.Client().Backfill(t.Context(), name, spec.Backfill{From: from, To: from.Add(time.Second)}); err != nil {
			t.Fatal(err)
		}
		select {
		case <-dropper.dropped:
		case <-time.After(testcluster.WaitLimit):
			t.Fatalf("%s was not sent: %+v", name, firingsOf(c, name))
		}
	}
	c.KillLeader()
	for name, dropper := range droppers {
		firing := settledFiring(t, c, name)
		if firing.ID != name+"@1577836800" || firing.State != spec.FiringFired || firing.Reply != replies[name] || dropper.sent.Load() < 2 {
			t.Errorf("%s was sent %d times and is %+v", name, dropper.sent.Load(), firing)
		}
	}
}

func workStream(t *testing.T, bus *testnats.Server) (messages func() uint64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour) // in place of JetStream's five seconds
	t.Cleanup(cancel)
	js, err := jetstream.New(bus.Conn)
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "WORK", Subjects: []string{"work.>"}, Duplicates: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return func() uint64 {
		info, err := stream.Info(ctx)
		if err != nil {
			t.Fatal(err)
		}
		return info.State.Msgs
	}
}

func TestHTTPAndNATSActionsKeepTheirIDThroughALeaderKill(t *testing.T) {
	t.Parallel()
	bus := testnats.Start(t)
	stored := workStream(t, bus)
	if _, err := bus.Conn.Subscribe("ask", func(m *nats.Msg) { _ = m.Respond([]byte(m.Header.Get("Titan-Firing-Id"))) }); err != nil {
		t.Fatal(err)
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Idempotency-Key"))
	}))
	defer service.Close()
	c := testcluster.Start(t, testcluster.Options{Servers: 3, Secure: true})

	body := json.RawMessage(`"the-body"`)
	droppers := map[string]*replyDropper{}
	for _, action := range []spec.Action{
		{HTTP: &spec.HTTPAction{Connection: "post", Body: body}},
		{NATS: &spec.NATSAction{Connection: "publish", Subject: "news", Body: body}},
		{NATS: &spec.NATSAction{Connection: "request", Subject: "ask", Body: body, Mode: spec.NATSRequest}},
		{NATS: &spec.NATSAction{Connection: "queue", Subject: "work.a", Body: body, Mode: spec.NATSQueue}},
	} {
		name, kind := action.Connection()
		target := map[spec.ConnectionKind]string{spec.ConnectionHTTP: service.URL, spec.ConnectionNATS: bus.URL}[kind]
		droppers[name] = dropFirstReply(t, target, name+"@1577836800", "the-body")
		outsideSchedule(t, c, droppers[name].url, action)
	}
	killBeforeReply(t, c, droppers, map[string]string{
		"post": "200 OK: post@1577836800", "publish": "published", "request": "request@1577836800", "queue": "already in stream WORK as message 1",
	})
	if got := stored(); got != 1 {
		t.Errorf("the stream holds %d messages", got)
	}
}

func TestSQLActionHasOneEffectThroughALeaderKill(t *testing.T) {
	t.Parallel()
	db := testpostgres.Start(t)
	db.Query("create table effects (id text)")
	c := testcluster.Start(t, testcluster.Options{Servers: 3})
	dropper := dropFirstReply(t, db.URL, "insert@1577836800", "commit")
	outsideSchedule(t, c, dropper.url, spec.Action{SQL: &spec.SQLAction{
		Connection: "insert", Statement: "insert into effects values (current_setting('titan.firing_id'))",
	}})
	killBeforeReply(t, c, map[string]*replyDropper{"insert": dropper}, map[string]string{"insert": "already applied"})
	if got := db.Query("select string_agg(id, ' ') from effects"); got != "insert@1577836800" {
		t.Errorf("the effects are %q", got)
	}
}

func TestScheduleExamples(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.Options{Workers: 1})
	example := func(t *testing.T, file string) string {
		path, err := filepath.Abs(filepath.Join("..", "examples", "schedules", file))
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	fire := func(t *testing.T, file, name, reply string) spec.Firing {
		c.MustCLI("schedule", "apply", example(t, file))
		c.MustCLI("schedule", "pause", name)
		var triggered spec.Triggered
		c.JSON(&triggered, "schedule", "trigger", name)
		var firing spec.Firing
		// An occurrence may have fallen due before the pause, so there can be two.
		testcluster.Until(t, "the reply to "+name, func() bool {
			for _, firing = range firingsOf(c, name) {
				if firing.ID == triggered.ID {
					return firing.State != spec.FiringSending
				}
			}
			return false
		})
		if firing.State != spec.FiringFired || !strings.HasPrefix(firing.Reply, reply) {
			t.Errorf("%s: %+v", file, firing)
		}
		return firing
	}

	c.MustCLI("workflow", "apply", example(t, "workflow.yaml"))
	run := fire(t, "start.yaml", "nightly-report", "").Run
	c.MustCLI("run", "wait", run)
	if got := c.MustCLI("job", "logs", run+"/report"); !strings.HasPrefix(got, "report for eu on 20") {
		t.Errorf("the report is %q", got)
	}

	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, r.URL.Path, " ", string(body))
	}))
	defer service.Close()
	c.MustCLI("connection", "set", "billing", "--url", service.URL+"/api")
	fire(t, "http.yaml", "monthly-invoices", `200 OK: /api/invoices/run {"send":true}`)

	bus := testnats.Start(t)
	workStream(t, bus)
	c.MustCLI("connection", "set", "bus", "--url", bus.URL)
	fire(t, "nats.yaml", "refresh-prices", "stored in stream WORK")

	t.Run("sql", func(t *testing.T) {
		db := testpostgres.Start(t)
		db.Query(`create table hourly_orders (until timestamptz, orders int);
			create table orders as select now() - age::interval as placed_at from unnest(array['20m', '30m', '2h']) as age`)
		c.MustCLI("connection", "set", "warehouse", "--url", db.URL)
		fire(t, "sql.yaml", "count-orders", "INSERT 0 1")
		if got := db.Query("select max(orders) from hourly_orders"); got != "2" {
			t.Errorf("counted %q orders", got)
		}
	})
}
