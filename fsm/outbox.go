package fsm

import (
	"encoding/json"
	"fmt"

	"github.com/titan/titan/spec"
)

// maxOutbox bounds the outside actions that have fired and have no reply yet.
const maxOutbox = 100_000

// Message is an outside action that has fired and has no reply yet. Every leader
// sends it until one records a reply. It never changes.
type Message struct {
	Serial   uint64 `msgpack:"serial"`
	Schedule string `msgpack:"schedule"`
	// Firing is its number in the schedule's history, and ID its id.
	Firing uint64 `msgpack:"firing"`
	ID     string `msgpack:"id"`
	// At is the occurrence, in Unix seconds.
	At int64 `msgpack:"at"`
	// Definition is the schedule as it was when it fired, in JSON.
	Definition []byte `msgpack:"definition"`
	// Parallel, when set, is how many messages of its backfill may go at once.
	Parallel int `msgpack:"parallel,omitempty"`
}

// Tenant returns the tenant of the message's schedule.
func (m *Message) Tenant() string { return tenantOf(m.Schedule) }

func (s *State) checkPost(sch *schedule, times int) error {
	if s.outbox.Len()+times > maxOutbox {
		return spec.Errorf(spec.CodeFull, "%d actions are waiting to be sent, and the limit is %d", s.outbox.Len(), maxOutbox)
	}
	_, err := s.grantedConnection(tenantOf(sch.Key), sch.Connection, sch.ConnectionKind)
	return err
}

func (s *State) post(sch *schedule, f *firing, parallel int) error {
	if err := s.checkPost(sch, 1); err != nil {
		return err
	}
	m := &Message{
		Serial: s.nextSerial(), Schedule: sch.Key, Firing: f.Number, ID: f.ID, At: f.At,
		Definition: sch.Definition, Parallel: parallel,
	}
	f.State = spec.FiringSending
	s.outbox.Set(m.Serial, m)
	if s.effects != nil {
		s.effects.Messages = append(s.effects.Messages, m)
	}
	return nil
}

// Outbox lists the messages that have no reply, oldest first.
func (s *State) Outbox() []*Message { return s.outbox.Values() }

// Delivery returns a message's action and its sealed connection, or why it may
// no longer be sent.
func (s *State) Delivery(m *Message) (spec.Action, []byte, error) {
	if _, ok := s.outbox.Get(m.Serial); !ok {
		return spec.Action{}, nil, spec.Errorf(spec.CodeNotFound, "its schedule was deleted")
	}
	var definition spec.Schedule
	if err := json.Unmarshal(m.Definition, &definition); err != nil {
		return spec.Action{}, nil, fmt.Errorf("read the schedule: %w", err)
	}
	name, kind := definition.Action.Connection()
	c, err := s.grantedConnection(m.Tenant(), name, kind)
	if err != nil {
		return spec.Action{}, nil, err
	}
	return definition.Action, c.Sealed, nil
}

// Sent records the reply to a message, or the Error that ended the tries.
type Sent struct {
	Serial uint64 `msgpack:"serial"`
	Reply  string `msgpack:"reply,omitempty"`
	Error  string `msgpack:"error,omitempty"`
}

func (*Sent) kind() string { return "sent" }

func (c *Sent) apply(s *State) {
	m, ok := s.outbox.Delete(c.Serial)
	if !ok {
		return
	}
	state := spec.FiringFired
	if c.Error != "" {
		state = spec.FiringFailed
	}
	if old, ok := s.firings.Get(&firing{Schedule: m.Schedule, Number: m.Firing}); ok {
		f := *old
		f.State, f.Reply, f.Reason = state, c.Reply, c.Error
		s.firings.Set(&f)
	}
	if s.effects != nil {
		s.effects.Firings = append(s.effects.Firings, state)
	}
}
