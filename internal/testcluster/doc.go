// Package testcluster runs real titan processes on loopback for tests.
//
//	c := testcluster.Start(t, testcluster.Options{Servers: 3, Workers: 1})
//	run := c.MustCLI("job", "submit", "--", "sleep", "1")
//	old := c.KillLeader()
//	c.MustCLI("run", "wait", run)
//	old.Start()
//
// Methods that wait do so for up to WaitLimit and then fail the test, so they
// belong on the test's own goroutine. When the test ends every process is
// killed. A panic or a data race in any of them fails it, and a failed test
// shows the end of each log.
package testcluster
