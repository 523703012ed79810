package port

import (
	"container/list"
	"net"
	"sync"
	"time"
)

const (
	// maxOpening bounds the connections that have yet to say what they are.
	maxOpening = 1024
	// openTimeout bounds the TLS handshake and the first byte.
	openTimeout = 10 * time.Second
	// crowdedTimeout takes its place for the oldest connection while another waits for room.
	crowdedTimeout = time.Second
)

// lobby holds the connections that have yet to say what they are. When it is full the next
// one waits its turn. To refuse it would let a fleet that looks for its leader shut out the
// servers that must elect one.
type lobby struct {
	places chan struct{}

	mu     sync.Mutex
	guests list.List // oldest first
}

type guest struct {
	conn  net.Conn
	since time.Time
}

func newLobby() *lobby { return &lobby{places: make(chan struct{}, maxOpening)} }

// enter waits for a place, and gives conn a deadline until it leaves.
func (l *lobby) enter(conn net.Conn) (leave func()) {
	l.hurry()
	l.places <- struct{}{}

	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	_ = conn.SetDeadline(now.Add(openTimeout))
	place := l.guests.PushBack(guest{conn, now})
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.guests.Remove(place)
		_ = conn.SetDeadline(time.Time{})
		<-l.places
	}
}

// hurry shortens the oldest connection's deadline, if there is no place.
func (l *lobby) hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guests.Len() == maxOpening {
		oldest := l.guests.Front().Value.(guest)
		_ = oldest.conn.SetDeadline(oldest.since.Add(crowdedTimeout))
	}
}
