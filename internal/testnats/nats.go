// Package testnats runs a NATS server, with JetStream, inside a test.
package testnats

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Password is that of the one user, titan.
const Password = "nats-s3cret"

// Forbidden is a subject that the user may not publish to.
const Forbidden = "forbidden"

// Server is a NATS server on loopback that lasts as long as a test.
type Server struct {
	// URL holds the user and the password.
	URL string
	// Conn is the test's own connection.
	Conn *nats.Conn

	t       testing.TB
	options server.Options
	running *server.Server
}

// Start starts a server and connects to it.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, options: server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		Users: []*server.User{{Username: "titan", Password: Password, Permissions: &server.Permissions{
			Publish: &server.SubjectPermission{Deny: []string{Forbidden}},
		}}},
	}}
	s.start()
	t.Cleanup(s.stop)
	s.URL = fmt.Sprintf("nats://titan:%s@127.0.0.1:%d", Password, s.options.Port)
	conn, err := nats.Connect(s.URL, nats.Timeout(time.Minute), nats.ReconnectWait(50*time.Millisecond), nats.MaxReconnects(-1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	s.Conn = conn
	return s
}

// Restart drops every connection, and serves again on the same port.
func (s *Server) Restart() {
	s.t.Helper()
	s.stop()
	s.start()
}

func (s *Server) start() {
	s.t.Helper()
	options := s.options.Clone()
	options.AuthTimeout = 60
	running, err := server.NewServer(options)
	if err != nil {
		s.t.Fatal(err)
	}
	running.Start()
	if !running.ReadyForConnections(time.Minute) {
		s.t.Fatal("NATS did not start")
	}
	s.running, s.options.Port = running, options.Port
}

func (s *Server) stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}
