package lab

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitStop returns once every thread of the process has stopped, or it has ended. It
// does not ask for exits, which are for watch to collect.
func (p *process) awaitStop() {
	var info unix.Siginfo
	for {
		if err := unix.Waitid(unix.P_PID, p.cmd.Process.Pid, &info, unix.WSTOPPED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
