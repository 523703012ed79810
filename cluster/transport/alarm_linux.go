package transport

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timer of the kernel. For one of Go's, the runtime wakes up to
// a millisecond early, sleeps a whole one more, and polls all the while it is late.
type alarm struct{ timer *os.File }

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}, os.NewSyscallError("timerfd_create", err)
	}
	return alarm{os.NewFile(uintptr(fd), "timer")}, nil
}

// sleep waits for a positive time, or until close. Calls must not overlap.
func (a alarm) sleep(d time.Duration) {
	// These fail only once the timer is closed.
	if raw, err := a.timer.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
		})
	}
	var expiries [8]byte
	_, _ = a.timer.Read(expiries[:])
}

func (a alarm) close() { _ = a.timer.Close() } // nothing was written to it
