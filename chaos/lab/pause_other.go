//go:build !linux

package lab

import (
	"bytes"
	"os/exec"
	"strconv"
	"time"
)

// awaitStop returns once the process has stopped or ended. It asks ps, since a wait
// could take the exit that is for watch to collect.
func (p *process) awaitStop() {
	for {
		state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(p.cmd.Process.Pid)).Output()
		if err != nil || bytes.HasPrefix(bytes.TrimSpace(state), []byte("T")) {
			return
		}
		select {
		case <-p.exited:
			return
		case <-time.After(time.Millisecond):
		}
	}
}
