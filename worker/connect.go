package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/wire"
	"github.com/titan/titan/worker/session"
)

const (
	// Between calls the search pauses for a twentieth of the time it has taken, so
	// it is quick during an election and quiet during an outage.
	minPause = 10 * time.Millisecond
	maxPause = 500 * time.Millisecond
	// hedgeDelay is how long a server may take to answer before another is called too.
	hedgeDelay = 250 * time.Millisecond
	// spreadsPerLease keeps a slowed search from using up a lease, which runs on meanwhile.
	spreadsPerLease = 20
	// warningInterval spaces the warnings of a worker that finds no leader.
	warningInterval = 10 * time.Second
)

func (w *worker) stayConnected(ctx context.Context) {
	for last, spread := "", time.Duration(0); sleep(ctx, minPause+rand.N(spread+1)); {
		l := w.findLeader(ctx, last, spread)
		if l == nil {
			return
		}
		w.serve(l)
		last, spread = l.address, w.spreadAfter(l)
		if ctx.Err() == nil {
			w.config.Logger.Info("lost the leader; attempts keep running", "address", last, "error", context.Cause(l.ctx))
		}
	}
}

// spreadAfter returns by how much to slow the search for the next leader. The workers of a
// large fleet lose their leader together, and would crowd out the election. A leader shows
// that it has many by asking for slower heartbeats.
func (w *worker) spreadAfter(l *link) time.Duration {
	spread := l.conn.Heartbeat() - wire.Heartbeat
	w.apply(func(time.Time) {
		if w.session.HoldsLeases() {
			spread = min(spread, w.session.ShortestLease()/spreadsPerLease)
		}
	})
	return spread
}

// answer is how the call to one server ended.
type answer struct {
	address string
	conn    *wire.Conn
	// upgrades is the count that its Hello had.
	upgrades int
	welcome  wire.Welcome
	err      error
}

// search is the choice of whom to call next.
type search struct {
	// calledAt is when each address was last called, and open has those that have
	// yet to answer.
	calledAt map[string]time.Time
	open     map[string]bool
	hint     string
}

// next prefers a server that another has named as the leader, and then the one
// that was called longest ago.
func (s *search) next(addresses []string) string {
	addresses = slices.DeleteFunc(slices.Clone(addresses), func(a string) bool { return s.open[a] })
	choice := s.hint
	if s.hint = ""; choice == "" || s.open[choice] {
		if len(addresses) == 0 {
			return ""
		}
		choice = slices.MinFunc(addresses, func(a, b string) int { return s.calledAt[a].Compare(s.calledAt[b]) })
	}
	s.calledAt[choice], s.open[choice] = time.Now(), true
	return choice
}

// findLeader calls servers until one admits this worker; it returns nil if ctx
// ends first. The server that was just lost is called last. Spread slows the search down.
func (w *worker) findLeader(ctx context.Context, lost string, spread time.Duration) *link {
	calling, hangUp := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer hangUp()

	start := time.Now()
	warnAt := start.Add(wire.Silence)
	reason := errors.New("no server is known yet")
	s := search{calledAt: map[string]time.Time{lost: start}, open: map[string]bool{}}
	answers := make(chan answer)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		pause := min(max(time.Since(start)/20, minPause), maxPause) + rand.N(spread/2+1)
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			if address := s.next(w.readServers()); address != "" {
				var hello wire.Hello
				w.apply(func(time.Time) { hello = w.session.Hello() })
				calls.Go(func() { w.call(calling, address, hello, answers) })
				pause = max(pause, hedgeDelay+spread)
			}
			if time.Now().After(warnAt) {
				warnAt = time.Now().Add(warningInterval)
				w.config.Logger.Warn("still looking for the leader", "error", reason)
			}
		case a := <-answers:
			delete(s.open, a.address)
			if reason = a.err; reason == nil {
				w.readServers() // without gossip, the call may have added one for the first jobs to know
				var l *link
				if l, reason = w.join(ctx, a); reason == nil {
					return l
				}
			}
			w.searchError = reason
			if errors.Is(reason, session.ErrRefused) {
				w.finish(reason)
			}
			if s.hint = a.welcome.Leader; s.open[s.hint] {
				pause = max(pause, hedgeDelay+spread)
			} else if s.hint != "" && time.Since(s.calledAt[s.hint]) > pause {
				pause = 0
			}
		}
		timer.Reset(pause)
	}
}

func (w *worker) call(ctx context.Context, address string, hello wire.Hello, answers chan<- answer) {
	a := answer{address: address, upgrades: hello.Worker.Upgrades}
	a.err = w.handshake(ctx, &a, hello)
	if a.err != nil && a.conn != nil {
		_ = a.conn.Close()
	}
	select {
	case answers <- a:
	case <-ctx.Done():
		if a.err == nil {
			_ = a.conn.Close()
		}
	}
}

func (w *worker) handshake(ctx context.Context, a *answer, hello wire.Hello) error {
	dialing, cancel := context.WithTimeout(ctx, wire.Silence)
	defer cancel()
	conn, err := w.config.Dial(dialing, a.address)
	if err != nil {
		return err
	}
	a.conn = wire.NewConn(conn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := conn.SetWriteDeadline(time.Now().Add(wire.Silence)); err != nil {
		return err
	}
	if _, err := conn.Write([]byte{wire.SessionByte}); err != nil {
		return err
	}
	if err := a.conn.Send(hello); err != nil {
		return err
	}
	return a.conn.Receive(&a.welcome)
}

// join makes the answer's connection the session's, or closes it.
func (w *worker) join(ctx context.Context, a answer) (l *link, err error) {
	err = context.Canceled
	w.apply(func(time.Time) {
		if a.upgrades != w.session.Upgrades() {
			err = errors.New("an upgrade has failed since the call began")
		} else if err = w.session.Welcome(a.welcome); err == nil {
			a.conn.SetHeartbeat(a.welcome.Heartbeat)
			l = newLink(ctx, a.address, a.conn)
			for request := range w.fetches {
				l.fetch = append(l.fetch, request)
			}
			for _, sent := range w.packs {
				l.packs = append(l.packs, sent.pack)
			}
			if w.runner != nil {
				w.runner.Logs.Join(a.welcome.Cluster)
			}
			w.link = l
			l.wake()
		}
	})
	if err != nil {
		_ = a.conn.Close()
		return nil, err
	}
	w.config.Logger.Info("joined the leader", "address", a.address, "term", a.welcome.Term)
	return l, nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
