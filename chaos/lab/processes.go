package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/titan/titan/chaos/disk"
)

// Processes returns the command line of every process of the run but the
// harness. In a process namespace that is all of them, zombies included. On
// loopback it is those that mention the run's folder.
func (l *Lab) Processes() ([]string, error) {
	ps := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "args=")
	out, err := ps.Output()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []string
	for line := range strings.Lines(string(out)) {
		id, args, _ := strings.Cut(strings.TrimSpace(line), " ")
		pid, err := strconv.Atoi(id)
		if err != nil || pid == 1 || pid == os.Getpid() || pid == ps.Process.Pid || strings.Contains(args, disk.ProcessName) {
			continue
		}
		if l.config.Isolated || strings.Contains(args, l.config.Dir) {
			found = append(found, strings.TrimSpace(args))
		}
	}
	return found, nil
}
