package transport

import "time"

// alarm sleeps on a timer of Go's, for which kqueue takes an exact time.
type alarm struct{ closed chan struct{} }

func newAlarm() (alarm, error) { return alarm{make(chan struct{})}, nil }

// sleep waits for a positive time, or until close.
func (a alarm) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-a.closed:
	}
}

func (a alarm) close() { close(a.closed) }
