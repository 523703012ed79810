package process

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownProgram() (string, error) { return os.Executable() }

// macOS gives every orphan to launchd, so none is ever ours to attribute.
func becomeSubreaper() error      { return nil }
func listAdopted() ([]int, bool)  { return nil, true }
func markOf(int) string           { return "" }
func printsTo(int, *os.File) bool { return false }

func chownPipe(int, *syscall.Credential) error { return nil }
func askForPidfd(*syscall.SysProcAttr, *int)   {}

func newPipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = unix.Pipe(ends[:]); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

func newMemoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "titan-groups")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func listAll() ([]entry, error) {
	const zombieState = 5 // SZOMB
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	all := make([]entry, len(processes))
	for i := range processes {
		p := &processes[i]
		all[i] = entry{
			identity: identity{pid: int(p.Proc.P_pid), started: p.Proc.P_starttime.Nano()},
			parent:   int(p.Eproc.Ppid),
			group:    int(p.Eproc.Pgid),
			zombie:   p.Proc.P_stat == zombieState,
		}
	}
	return all, nil
}
