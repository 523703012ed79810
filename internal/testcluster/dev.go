package testcluster

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Dev starts `titan dev` on free ports, for examples, which have no test to
// fail. It ends with this process at the latest.
func Dev() (url string, stop func(), err error) {
	path, err := binary()
	if err != nil {
		return "", nil, err
	}
	g, err := newGroupGuard()
	if err != nil {
		return "", nil, err
	}
	dev := exec.Command(path, "dev", "--port", "0")
	dev.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TITAN_") })
	var log strings.Builder
	dev.Stderr = &log
	g.adopt(dev)
	stdout, err := dev.StdoutPipe()
	if err == nil {
		err = dev.Start()
	}
	if err != nil {
		g.fire()
		return "", nil, err
	}
	stop = func() {
		_ = dev.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = dev.Wait()
		g.fire()
	}
	if url, err = bufio.NewReader(stdout).ReadString('\n'); err != nil {
		stop()
		return "", nil, fmt.Errorf("start titan dev: %w\n%s", err, log.String())
	}
	return strings.TrimSpace(url), stop, nil
}
