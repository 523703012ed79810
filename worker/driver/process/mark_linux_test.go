package process

import (
	"os/exec"
	"testing"
)

func TestAMarkIsFoundInTheMiddleOfAnExec(t *testing.T) {
	const again = `exec /bin/sh -c "$AGAIN"`
	child := exec.CommandContext(t.Context(), "/bin/sh", "-c", again)
	child.Env = []string{"AGAIN=" + again, markVariable + "=mine"}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	for i := range 300 {
		if mark := markOf(child.Process.Pid); mark != "mine" {
			t.Fatalf("look %d found the mark %q", i, mark)
		}
	}
}
