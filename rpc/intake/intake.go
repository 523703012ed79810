package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

// Config connects the intake to its server.
type Config struct {
	// Wait calls done with the state, now and after each apply, until it returns true.
	Wait func(ctx context.Context, done func(*fsm.State) bool) error
	// Write commits a request.
	Write  func(context.Context, fsm.Request) (fsm.Reply, error)
	Keys   *credentials.Keyring
	Logger *slog.Logger
}

// Run keeps a subscription for each connection that asks for one. The leader
// calls it for its term, and it returns once ctx and all subscriptions have ended.
func Run(ctx context.Context, config Config) {
	type running struct {
		sealed []byte
		stop   context.CancelFunc
	}
	current := map[string]running{}
	var subscriptions sync.WaitGroup
	defer subscriptions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var wanted map[string][]byte
	for reviewed := uint64(0); ; {
		err := config.Wait(ctx, func(state *fsm.State) bool {
			if wanted != nil && state.ConnectionsRevision() == reviewed {
				return false
			}
			reviewed, wanted = state.ConnectionsRevision(), subscribed(state)
			return true
		})
		if err != nil {
			return
		}
		for name, r := range current {
			if !bytes.Equal(r.sealed, wanted[name]) {
				r.stop()
				delete(current, name)
			}
		}
		for name, sealed := range wanted {
			if _, ok := current[name]; !ok {
				ctx, stop := context.WithCancel(ctx)
				current[name] = running{sealed, stop}
				subscriptions.Go(func() { config.subscribe(ctx, name, sealed) })
			}
		}
	}
}

// subscribed returns the sealed connections that take start messages, by name.
func subscribed(state *fsm.State) map[string][]byte {
	found := map[string][]byte{}
	for paging := (view.Paging{}); ; {
		page, err := view.Of(state).Connections("", paging)
		for _, connection := range page.Items {
			if connection.Subscribe {
				found[connection.Name], _ = state.SealedConnection(connection.Name)
			}
		}
		if err != nil || page.Next == "" {
			return found
		}
		paging.Cursor = page.Next
	}
}

func (c Config) subscribe(ctx context.Context, name string, sealed []byte) {
	s := subscription{logger: c.Logger.With("connection", name)}
	plain, err := c.Keys.Open(sealed)
	if err == nil {
		err = json.Unmarshal(plain, &s.connection)
	}
	if err != nil {
		s.logger.Error("not taking start messages", "error", err)
		return
	}
	// A grant that was withdrawn must not cover messages that were already waiting.
	unchanged := func(state *fsm.State) error {
		if latest, _ := state.SealedConnection(name); !bytes.Equal(latest, sealed) {
			return spec.Errorf(spec.CodeUnavailable, "connection %s has just changed: send the message again", name)
		}
		return nil
	}
	s.start = func(ctx context.Context, start spec.Start) (spec.Admission, error) {
		op, err := fsm.NewStart(start)
		if err != nil {
			return spec.Admission{}, err
		}
		reply, err := c.Write(ctx, fsm.Request{Tenant: start.Tenant, By: "connection " + name, Op: op, Check: unchanged})
		return spec.Admission{ID: start.ID, Created: reply.Created, Jobs: reply.Jobs}, err
	}
	s.run(ctx)
}
