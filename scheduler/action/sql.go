package action

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// The server's own limits free the firing's row for the next leader when
	// this one dies or is cut off in mid-transaction.
	beginSQL = `begin;
set local statement_timeout = %[1]d;
set local idle_in_transaction_session_timeout = %[1]d;
select to_regclass('titan_firings')`

	// This runs only if the table is missing, so a role that may not create
	// tables can use one that was made for it. Without the lock, all but one of
	// several first firings would fail.
	createSQL = `select pg_advisory_xact_lock(hashtext('titan_firings'));
create table if not exists titan_firings (
	tenant text not null,
	id text not null,
	scheduled_at timestamptz not null,
	recorded_at timestamptz not null default now(),
	primary key (tenant, id))`

	// A second sender waits here until the first has committed or rolled back.
	recordSQL = `insert into titan_firings (tenant, id, scheduled_at) values ($1, $2, $3) on conflict do nothing`

	describeSQL = `select set_config('titan.tenant', $1, true), set_config('titan.firing_id', $2, true), set_config('titan.scheduled_at', $3, true)`

	maxRowBytes = 16 << 20
)

// sendSQL opens a session for each try, so that nothing one tenant's statement
// sets can reach another's. Closing the session rolls back.
func (l *link) sendSQL(ctx context.Context, m Message) (string, error) {
	config, err := l.postgresConfig()
	if err != nil {
		return "", finalError{err}
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return "", classifySQL(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	reply, err := transact(ctx, conn, m, l.timeout())
	return reply, classifySQL(err)
}

func (l *link) postgresConfig() (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(l.connection.URL)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the leader cannot read a file that the connection's URL names, such as sslcert or sslkey: %w", file.Err)
	}
	if err != nil {
		return nil, errors.New("the connection's URL is not a valid PostgreSQL address") // err quotes it
	}
	config.MaxProtocolMessageBodyLen = maxRowBytes
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "titan"
	}
	if l.tls != nil {
		requireVerifiedTLS(config, l.tls)
	}
	return config, nil
}

// requireVerifiedTLS gives every host of the URL sslmode=verify-full with the
// connection's CA. It changes the driver's TLS settings in place, because the
// driver finds a client certificate by their address.
func requireVerifiedTLS(config *pgconn.Config, trust *tls.Config) {
	hosts := append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
	// sslmode=prefer and allow list each host a second time, without TLS.
	isPlain := func(host *pgconn.FallbackConfig) bool { return host.TLSConfig == nil }
	if secured := slices.DeleteFunc(slices.Clone(hosts), isPlain); len(secured) > 0 {
		hosts = secured
	}
	for _, host := range hosts {
		if isPlain(host) {
			host.TLSConfig = trust.Clone()
		}
		t := host.TLSConfig
		t.RootCAs, t.MinVersion, t.ServerName = trust.RootCAs, trust.MinVersion, host.Host
		t.InsecureSkipVerify, t.VerifyPeerCertificate = false, nil
	}
	config.Host, config.Port, config.TLSConfig, config.Fallbacks = hosts[0].Host, hosts[0].Port, hosts[0].TLSConfig, hosts[1:]
}

func transact(ctx context.Context, conn *pgconn.PgConn, m Message, timeout time.Duration) (string, error) {
	// The extended protocol takes exactly one statement. Rows are read and dropped.
	run := func(statement string, params ...[]byte) (pgconn.CommandTag, error) {
		return conn.ExecParams(ctx, statement, params, nil, nil, nil).Close()
	}
	begin := fmt.Sprintf(beginSQL, min(timeout.Milliseconds()+1000, math.MaxInt32))
	begun, err := conn.Exec(ctx, begin).ReadAll()
	if err != nil {
		return "", err
	}
	if len(begun) == 0 || len(begun[len(begun)-1].Rows) == 0 || begun[len(begun)-1].Rows[0][0] == nil {
		// Committed apart, or every other firing would wait for this one's statement.
		if err := conn.Exec(ctx, createSQL+"; commit; "+begin).Close(); err != nil {
			return "", fmt.Errorf("create the table titan_firings: %w", err)
		}
	}
	firing := [][]byte{[]byte(m.Tenant), []byte(m.ID), []byte(m.ScheduledAt.UTC().Format(time.RFC3339))}
	recorded, err := run(recordSQL, firing...)
	if err != nil {
		return "", fmt.Errorf("record the firing in titan_firings: %w", err)
	}
	if recorded.RowsAffected() == 0 {
		return "already applied", nil
	}
	if _, err := run(describeSQL, firing...); err != nil {
		return "", err
	}
	tag, err := run(m.Action.SQL.Statement)
	if err != nil {
		return "", err
	}
	if conn.TxStatus() != 'T' {
		return "", finalError{errors.New("the statement ended the transaction, which only Titan may do")}
	}
	if _, err := run("commit"); err != nil {
		return "", err
	}
	return tag.String(), nil
}

// classifySQL makes final what the server refused, unless the cause passes:
// a broken connection, a deadlock, a lack of resources, a shutdown, a lock that
// is held, or a primary that has just become a standby.
func classifySQL(err error) error {
	if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
		return finalError{fmt.Errorf("the statement returned a row over the limit of %d MiB", maxRowBytes>>20)}
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		// The rest of the text names the user and the database.
		reason := map[string]string{"28": "the user or password is wrong", "3D": "the database does not exist"}[refusal.Code[:min(2, len(refusal.Code))]]
		if refusal.Code == "28000" {
			reason = "the user, its client certificate or its address is not accepted"
		}
		if reason != "" {
			return finalError{fmt.Errorf("PostgreSQL refused the connection: %s (SQLSTATE %s)", reason, refusal.Code)}
		}
		return fmt.Errorf("PostgreSQL refused the connection (SQLSTATE %s)", refusal.Code)
	}
	for _, passing := range []string{"080", "40", "53", "57", "55P03", "25006"} {
		if strings.HasPrefix(refusal.Code, passing) {
			return err
		}
	}
	return finalError{err}
}
