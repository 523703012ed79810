package action

import (
	"fmt"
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
}
