package session

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/scheduler"
	"github.com/titan/titan/wire"
)

// Limits on what a worker may say of itself, since it enters the log.
const (
	maxSlots = 100_000
	maxTags  = 256
	maxText  = 512
	// maxCapabilities leaves room for those of much later releases.
	maxCapabilities = 1024
)

// Config sets up a Hub.
type Config struct {
	Scheduler *scheduler.Scheduler
	// ClusterID returns the id of this server's cluster, or "" while it has none.
	ClusterID func() string
	// Leader returns the leader's cluster address, or "".
	Leader func() string
	// State returns this server's replica, and Files reads the store. Without them a
	// worker can ask only for the shipped files that the state holds.
	State  func() *fsm.State
	Files  blob.Getter
	Logger *slog.Logger
}

// Hub serves the sessions of one server.
type Hub struct {
	config Config
	// sessions maps the name of each admitted worker to its *session.
	sessions sync.Map
	archives archives
}

// New returns a hub without sessions.
func New(config Config) *Hub {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	return &Hub{config: config}
}

// Serve runs a session on a connection whose first byte has been read, and
// closes the connection when the session or ctx ends.
func (h *Hub) Serve(ctx context.Context, raw net.Conn) {
	conn := wire.NewConn(raw)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	var hello wire.Hello
	if err := conn.Receive(&hello); err != nil {
		h.config.Logger.Debug("no hello from a worker", "address", raw.RemoteAddr(), "error", err)
		return
	}
	welcome := wire.Welcome{Version: wire.Version, Cluster: h.config.ClusterID()}
	if welcome.Refusal = refusal(&hello, welcome.Cluster); welcome.Refusal != "" {
		h.config.Logger.Warn("worker refused", "address", raw.RemoteAddr(), "reason", welcome.Refusal)
		_ = conn.Send(&welcome) // The worker asks again if this is lost.
		return
	}
	link := h.config.Scheduler.Attach(ctx, hello)
	if link == nil {
		welcome.Later, welcome.Leader = "this server does not lead", h.config.Leader()
		_ = conn.Send(&welcome)
		return
	}
	defer link.Close()

	s := newSession(conn, link)
	s.fetchStored = h.storeFetcher(ctx, hello.Worker.Name, conn)
	first, admitted := s.sendWelcome(ctx, welcome)
	if !admitted {
		return
	}
	h.sessions.Store(hello.Worker.Name, s)
	defer h.sessions.CompareAndDelete(hello.Worker.Name, s)
	err := s.run(ctx, cancel, first)
	h.config.Logger.Debug("worker session ended", "worker", hello.Worker.Name, "error", err)
}

// refusal says why a worker can never join this cluster as it is.
func refusal(hello *wire.Hello, cluster string) string {
	w := &hello.Worker
	texts := append([]string{w.Name, w.Instance, w.Folder, w.Address, w.Tenant, w.Release}, w.Tags...)
	tooLong := func(text string) bool { return len(text) > maxText }
	switch {
	case !slices.Contains(hello.Versions, wire.Version):
		return fmt.Sprintf("the worker speaks protocol versions %v, and the server speaks %d: upgrade the servers first, then the workers", hello.Versions, wire.Version)
	case hello.Cluster != "" && cluster != "" && hello.Cluster != cluster:
		return fmt.Sprintf("the worker has worked for cluster %s, and this server is of cluster %s: check --join, and start the worker again", hello.Cluster, cluster)
	case w.Name == "" || w.Instance == "":
		return "the worker has no name"
	case w.Slots < 1 || w.Slots > maxSlots:
		return fmt.Sprintf("a worker has from 1 to %d slots, not %d", maxSlots, w.Slots)
	case len(w.Tags) > maxTags || slices.ContainsFunc(texts, tooLong):
		return fmt.Sprintf("a worker has up to %d tags, and its name and each tag up to %d bytes", maxTags, maxText)
	case len(w.Capabilities) > maxCapabilities || slices.ContainsFunc(w.Capabilities, tooLong):
		return fmt.Sprintf("a worker has up to %d capabilities, each of up to %d bytes", maxCapabilities, maxText)
	}
	return ""
}
