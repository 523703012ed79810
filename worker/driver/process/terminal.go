package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// leaveTerminal gives up this process's controlling terminal, and reports whether
// it is without one. A command that inherited it would be stopped for ever by its
// first read, as a background job is.
//
// A session for each command would do too, but costs a scheduling group at every
// start on Linux. This process stays in its group, so Ctrl-C still reaches it.
func leaveTerminal() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.Is(err, unix.ENXIO)
	}
	defer unix.Close(tty)
	// The leader of a session would hang the terminal up for all of it.
	if session, err := unix.Getsid(0); err != nil || session == os.Getpid() {
		return false
	}
	return unix.IoctlSetInt(tty, unix.TIOCNOTTY, 0) == nil
}
