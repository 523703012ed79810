package testcluster

import (
	"errors"
	"testing"
	"time"
)

// WaitLimit is how long a wait lasts before it fails the test. It is long so
// that a busy machine fails nothing: no test should come near it.
const WaitLimit = 90 * time.Second

// Eventually waits until check returns nil. If it never does, the test fails
// with what was awaited and the last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(WaitLimit)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", WaitLimit, what, err)
		}
		time.Sleep(pause)
	}
}

// Until is Eventually for a condition with nothing to explain.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Eventually(t, what, func() error {
		if !holds() {
			return errors.New("it did not happen")
		}
		return nil
	})
}
