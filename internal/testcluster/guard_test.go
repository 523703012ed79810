package testcluster

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestGuardKillsEvenAStoppedProcess(t *testing.T) {
	g, err := newGroupGuard()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("sleep", "600")
	g.adopt(child)
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	if err := child.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	g.fire()
	if err := child.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the child ended with %v, want signal: killed", err)
	}
}
