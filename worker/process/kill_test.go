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

func TestAHuntSparesAGroupThatReusesTheNumberOfItsOwn(t *testing.T) {
	straggler, newcomer := startSleeper(t).Process.Pid, startSleeper(t)
	reused := newcomer.Process.Pid
	rounds := [][]entry{
		{{identity: identity{pid: straggler}, group: straggler}},
		{{identity: identity{pid: reused}, group: reused}},
	}
	h := hunt{
		list: func() (all []entry, _ error) {
			if len(rounds) > 0 {
				all, rounds = rounds[0], rounds[1:]
			}
			return all, nil
		},
		isRoot: func(e entry) bool { return e.pid == straggler },
		group:  reused,
	}
	h.run()
	_ = newcomer.Process.Signal(syscall.SIGTERM)
	_ = newcomer.Wait()
	if signal := newcomer.ProcessState.Sys().(syscall.WaitStatus).Signal(); signal != syscall.SIGTERM {
		t.Errorf("the newcomer was ended by %s", signal)
	}
}
