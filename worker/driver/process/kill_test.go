package process

import (
	"os/exec"
	"syscall"
	"testing"
)

func startSleeper(t *testing.T) *exec.Cmd {
	sleeper := exec.Command("sleep", "600")
	sleeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sleeper.Process.Kill(); _ = sleeper.Wait() })
	return sleeper
}

func TestAKillSparesAGroupThatReusesTheNumberOfItsOwn(t *testing.T) {
	leftover, unrelated := startSleeper(t).Process.Pid, startSleeper(t)
	reused := unrelated.Process.Pid
	rounds := [][]entry{
		{{identity: identity{pid: leftover}, group: leftover}},
		{{identity: identity{pid: reused}, group: reused}},
	}
	k := killer{
		list: func() (all []entry, _ error) {
			if len(rounds) > 0 {
				all, rounds = rounds[0], rounds[1:]
			}
			return all, nil
		},
		isRoot: func(e entry) bool { return e.pid == leftover },
		group:  reused,
	}
	k.run()
	_ = unrelated.Process.Signal(syscall.SIGTERM)
	_ = unrelated.Wait()
	if signal := unrelated.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGTERM {
		t.Errorf("the unrelated process was ended by %s", signal)
	}
}
