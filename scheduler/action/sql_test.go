package action

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/titan/titan/internal/testpostgres"
	"github.com/titan/titan/spec"
)

func TestSQL(t *testing.T) {
	db, s := testpostgres.Start(t), newSender(t)
	s.firstWait = 20 * time.Millisecond
	db.Query("create table effects (what text)")
	const insert = `insert into effects values (concat_ws(' ', current_setting('titan.tenant'),
		current_setting('titan.firing_id'), current_setting('titan.scheduled_at')))`
	message := func(id, statement string) Message {
		m := firing(spec.Action{SQL: &spec.SQLAction{Statement: statement}}, db.URL)
		m.ID = id
		return m
	}
	wantEffects := func(t *testing.T, want string) {
		t.Helper()
		if got := db.Query("with gone as (delete from effects returning what) select string_agg(what, ', ' order by what) from gone"); got != want {
			t.Errorf("effects are %q, want %q", got, want)
		}
	}

	t.Run("racing senders have one effect for each tenant", func(t *testing.T) {
		var senders sync.WaitGroup
		for i := range 12 {
			m := message("a@1", insert)
			m.Tenant = fmt.Sprint("t", i%2)
			senders.Go(func() {
				if _, err := s.Send(t.Context(), m); err != nil {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		wantEffects(t, "t0 a@1 2026-01-01T00:00:00Z, t1 a@1 2026-01-01T00:00:00Z")
	})

	t.Run("a failed statement leaves no record", func(t *testing.T) {
		wantFailure(t, s, message("b@1", "select 1/0"), "division by zero")
		wantFailure(t, s, message("b@1", insert+"; "+insert), "multiple commands")
		wantFailure(t, s, message("b@1", "rollback"), "ended the transaction")
		wantFailure(t, s, message("b@1", "select repeat('x', 17000000)"), "over the limit of 16 MiB")
		wantEffects(t, "")
		wantReply(t, s, message("b@1", insert), "INSERT 0 1")
		wantReply(t, s, message("b@1", insert), "already applied")
		wantEffects(t, "default b@1 2026-01-01T00:00:00Z")
	})

	t.Run("a broken session is tried again", func(t *testing.T) {
		db.Query("create sequence tries")
		wantReply(t, s, message("c@1", "insert into effects select case when nextval('tries') < 3 then pg_terminate_backend(pg_backend_pid()) and pg_sleep(60) is null else false end"), "INSERT 0 1")
		wantEffects(t, "false")
	})

	t.Run("a slow statement is stopped", func(t *testing.T) {
		m := message("d@1", "insert into effects select pg_sleep(600)")
		m.Connection.Timeout = spec.Duration(100 * time.Millisecond)
		wantFailure(t, s, m, "gave up after 5 tries: no answer within the connection's timeout of 100ms")
		wantReply(t, s, message("d@1", "select 1"), "SELECT 1")
	})

	t.Run("a role needs only to insert into the table", func(t *testing.T) {
		db.Query("create role small login password 'small-s3cret'; grant insert on titan_firings to small")
		m := message("e@1", "select 1")
		m.Connection.URL = strings.Replace(db.URL, "titan:"+testpostgres.Password, "small:small-s3cret", 1)
		wantReply(t, s, m, "SELECT 1")
	})

	t.Run("refusals show no credentials", func(t *testing.T) {
		m := message("f@1", "select 1")
		m.Connection.URL = strings.Replace(db.URL, testpostgres.Password, "wrong-s3cret", 1)
		wantFailure(t, s, m, "the user or password is wrong")
		m.Connection.URL = db.URL + "x"
		wantFailure(t, s, m, "the database does not exist")
		m.Connection.URL = db.URL + "?sslmode=nonsense"
		wantFailure(t, s, m, "not a valid PostgreSQL address")
		m.Connection.URL = db.URL + "?sslmode=require"
		wantFailure(t, s, m, "gave up after 5 tries: server refused TLS connection")
	})

	t.Run("the manual's schedule prunes the table and keeps what is recent", func(t *testing.T) {
		block := regexp.MustCompile("(?s)```yaml\n(name: prune-firings\n.*?)```").FindSubmatch(must(os.ReadFile("../../docs/schedules.md")))
		if block == nil {
			t.Fatal("the manual has no such schedule")
		}
		schedule, _, err := spec.ParseSchedule("", block[1])
		if err != nil {
			t.Fatal(err)
		}
		// A backfill sends old occurrences, which may be sent again like any other.
		backfilled, old := message("g@1", insert), message("g@2", "select 1")
		backfilled.ScheduledAt = time.Unix(1, 0)
		wantReply(t, s, backfilled, "INSERT 0 1")
		wantReply(t, s, old, "SELECT 1")
		db.Query("update titan_firings set recorded_at = now() - interval '31 days' where id = 'g@2'")
		db.Query("create role pruner login password 'pruner-s3cret'; grant insert, select, delete on titan_firings to pruner")
		prune := message("prune-firings@1", schedule.Action.SQL.Statement)
		prune.Connection.URL = strings.Replace(db.URL, "titan:"+testpostgres.Password, "pruner:pruner-s3cret", 1)
		wantReply(t, s, prune, "DELETE 1")
		wantReply(t, s, backfilled, "already applied")
		wantEffects(t, "default g@1 1970-01-01T00:00:01Z")
	})

	t.Run("a CA keeps the URL's client certificate", func(t *testing.T) {
		ca, url := db.RequireCertificate()
		stranger, _ := testpostgres.SelfSigned(t, "stranger")
		for _, mode := range []string{"allow", "prefer", "require", "verify-ca", "verify-full"} {
			m := message("h@"+mode, "select 1")
			m.Connection.URL, m.Connection.CA = url+"&sslmode="+mode, ca
			wantReply(t, s, m, "SELECT 1")
			m.Connection.CA = stranger
			wantFailure(t, s, m, "gave up after 5 tries: x509: certificate signed by unknown authority")
		}
		m := message("h@plain", "select 1 from pg_stat_ssl where pid = pg_backend_pid() and ssl")
		m.Connection.URL, m.Connection.CA = db.URL+"?sslmode=disable", ca
		wantReply(t, s, m, "SELECT 1")
		m.Connection.URL, _, _ = strings.Cut(url, "?")
		wantFailure(t, s, m, "its client certificate or its address is not accepted")
		m.Connection.URL = strings.Replace(url, "sslkey=", "sslkey=/missing", 1)
		wantFailure(t, s, m, "cannot read a file that the connection's URL names")
	})
}
