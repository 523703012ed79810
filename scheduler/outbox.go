package scheduler

import (
	"cmp"
	"slices"

	"github.com/titan/titan/fsm"
)

// liveParallel is how many of one schedule's firings may wait for replies at once.
const liveParallel = 64

// outbox holds this leader's share of the state's: what it has yet to send, in
// lanes, so that neither a slow receiver nor a backfill holds up other firings.
type outbox map[string]*lane

type lane struct {
	waiting []*fsm.Message
	sending int
}

func laneOf(m *fsm.Message) string {
	if m.Parallel > 0 {
		return m.Schedule + "/backfill"
	}
	return m.Schedule
}

func (o outbox) add(m *fsm.Message) {
	name := laneOf(m)
	if o[name] == nil {
		o[name] = &lane{}
	}
	o[name].waiting = append(o[name].waiting, m)
}

// deliver hands out the messages that have room in their lanes.
func (s *step) deliver() {
	var ready []string
	for name, l := range s.outbox {
		if l.ready() {
			ready = append(ready, name)
		}
	}
	slices.Sort(ready)
	for _, name := range ready {
		l := s.outbox[name]
		for l.ready() {
			m := l.waiting[0]
			l.waiting = l.waiting[1:]
			action, connection, err := s.state.Delivery(m)
			if err != nil {
				s.draft.Do(&fsm.Sent{Serial: m.Serial, Error: err.Error()})
				continue
			}
			l.sending++
			s.out.Deliveries = append(s.out.Deliveries, Delivery{Message: m, Action: action, Connection: connection})
		}
		s.outbox.dropIdle(name)
	}
}

func (l *lane) ready() bool {
	return len(l.waiting) > 0 && l.sending < cmp.Or(l.waiting[0].Parallel, liveParallel)
}

func (o outbox) dropIdle(name string) {
	if l := o[name]; l.sending == 0 && len(l.waiting) == 0 {
		delete(o, name)
	}
}

func (e Delivered) handle(s *step) {
	s.draft.Do(&fsm.Sent{Serial: e.Message.Serial, Reply: clip(e.Reply), Error: clip(e.Error)})
	if name := laneOf(e.Message); s.outbox[name] != nil {
		s.outbox[name].sending--
		s.outbox.dropIdle(name)
	}
}
