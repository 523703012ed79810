package lab

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A fault that dropped nothing would leave every chaos run passing.
func TestFiltersDropWhatTheySay(t *testing.T) {
	l := threeHosts(t)
	if l == nil {
		return
	}
	if prepareRouter() == nil {
		t.Error("a namespace that is in use was taken for a new one")
	}
	a, b, c := listenIn(t, l.servers[0]), listenIn(t, l.servers[1]), listenIn(t, l.servers[2])
	expect := func(what string, from, to net.PacketConn, least, most int) {
		t.Helper()
		if got := delivered(t, from, to, c); got < least || got > most {
			t.Errorf("%s: %d of 100 packets arrived, want %d to %d", what, got, least, most)
		}
	}
	expect("at first", a, b, 100, 100)
	l.Filter("one", Drop{From: l.servers[:1], To: l.servers[1:2]})
	expect("along a one-way cut", a, b, 0, 0)
	expect("against a one-way cut", b, a, 100, 100)
	l.Filter("two", Between(l.servers[:1], l.servers[1:2])...)
	l.Filter("one")
	expect("with one of two layers healed", a, b, 0, 0)
	l.Filter("two", Drop{From: l.servers[:1], To: l.servers[1:2], Percent: 50})
	expect("with half lost", a, b, 15, 85)
	l.Filter("two")
	expect("healed", a, b, 100, 100)
}

func TestDelaysHoldBackAndReorder(t *testing.T) {
	l := threeHosts(t)
	if l == nil {
		return
	}
	a, b, c := listenIn(t, l.servers[0]), listenIn(t, l.servers[1]), listenIn(t, l.servers[2])
	from, to := l.servers[:1], l.servers[1:2]

	l.Slow("one", Delay{From: from, To: to, Least: time.Hour})
	if got := delivered(t, a, b, c); got != 0 {
		t.Errorf("%d packets arrived an hour early", got)
	}
	if got := delivered(t, b, a, c); got != 100 {
		t.Errorf("against a one-way delay, %d of 100 packets arrived at once", got)
	}

	// A packet gets the delay that is in force when the relay reads it.
	awaitHeld(t, &l.relay, 100)

	const each = 50 * time.Millisecond
	l.Slow("one", Delay{From: from, To: to, Least: each})
	l.Slow("two", Delay{From: from, To: to, Least: each, Jitter: each})
	began := time.Now()
	if order := arrivals(t, a, b, 100); !slices.IsSorted(order) {
		t.Errorf("jitter alone changed the order to %v", order)
	}
	if took := time.Since(began); took < 2*each {
		t.Errorf("two layers of %s added up to %s", each, took)
	}

	l.Slow("one")
	l.Slow("two", Delay{From: from, To: to, Jitter: 10 * each, Reorder: true})
	if order := arrivals(t, a, b, 100); slices.IsSorted(order) {
		t.Error("no packet overtook another")
	}

	l.Slow("two")
	if got := delivered(t, a, b, c); got != 100 {
		t.Errorf("after healing, %d of 100 packets arrived at once", got)
	}
}

func awaitHeld(t *testing.T, r *relay, want int) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		r.mu.Lock()
		held := len(r.held)
		r.mu.Unlock()
		if held == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the relay holds %d packets, want %d", held, want)
		}
	}
}

// arrivals sends numbered packets, and returns the numbers as they arrive.
func arrivals(t *testing.T, from, to net.PacketConn, count int) []byte {
	order := make([]byte, count)
	for i := range order {
		if _, err := from.WriteTo([]byte{byte(i)}, to.LocalAddr()); err != nil {
			t.Fatal(err)
		}
	}
	_ = to.SetReadDeadline(time.Now().Add(time.Minute))
	for i := range order {
		if _, _, err := to.ReadFrom(order[i : i+1]); err != nil {
			t.Fatal(err)
		}
	}
	return order
}

// threeHosts returns a lab with only a network. Outside the namespaces it runs
// the test again inside them, and returns nil.
func threeHosts(t *testing.T) *Lab {
	if os.Getenv("CHAOS_TEST_DIR") == "" {
		runIsolated(t)
		return nil
	}
	l := &Lab{config: Config{Dir: os.Getenv("CHAOS_TEST_DIR"), Isolated: true, Abort: func(err error) {
		t.Error(err)
	}}}
	l.servers = []*Node{{Name: "a", lab: l}, {Name: "b", lab: l}, {Name: "c", lab: l}}
	if err := l.address(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.relay.close)
	return l
}

func runIsolated(t *testing.T) {
	words, err := Isolation()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this machine has no network namespaces: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	words = slices.Concat(words, []string{os.Args[0], "-test.run=^" + t.Name() + "$"})
	inside := exec.Command(words[0], words[1:]...)
	inside.Env = append(os.Environ(), "CHAOS_TEST_DIR="+t.TempDir())
	if out, err := inside.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func listenIn(t *testing.T, n *Node) net.PacketConn {
	namespace, err := os.Open(n.namespace)
	if err != nil {
		t.Fatal(err)
	}
	defer namespace.Close()
	var conn net.PacketConn
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends with its namespace
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			conn, err = net.ListenPacket("udp", n.address())
		}
		done <- err
	}()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// delivered sends 100 packets and counts those that arrive before a marker,
// which comes last and from a node that is never cut off.
func delivered(t *testing.T, from, to, marker net.PacketConn) int {
	for _, sender := range append(slices.Repeat([]net.PacketConn{from}, 100), marker) {
		if _, err := sender.WriteTo([]byte{0}, to.LocalAddr()); err != nil {
			t.Fatal(err)
		}
	}
	_ = to.SetReadDeadline(time.Now().Add(time.Minute))
	for count := 0; ; count++ {
		_, sender, err := to.ReadFrom(make([]byte, 1))
		if err != nil {
			t.Fatal(err)
		}
		if sender.String() == marker.LocalAddr().String() {
			return count
		}
	}
}
