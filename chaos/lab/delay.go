package lab

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

// Not every kernel has netem, so the router sends the packets of a delayed link
// to a TUN device, from which this process takes them and later puts them back.
// Other links stay in the kernel and cost nothing.

const (
	relayDevice = "relay"
	relayTable  = 77
	// maxHeldPackets is the relay's buffer. Beyond it, it drops as a router does.
	maxHeldPackets = 20_000
	maxPacketBytes = 1500
	ipHeaderBytes  = 20
)

// Delay holds back packets, of every protocol, that go from some nodes to others.
type Delay struct {
	From, To []*Node
	// Each packet is held for Least and a random share of Jitter.
	Least, Jitter time.Duration
	// Reorder lets a packet overtake those that are held for longer.
	Reorder bool
}

// Slow replaces the delays of one layer. Layers add up and heal separately.
// Packets that are on their way still arrive, even if their link is then cut.
func (l *Lab) Slow(layer string, delays ...Delay) {
	if !l.config.Isolated {
		l.fail(errors.New("cannot delay packets on loopback"))
		return
	}
	l.fail(l.relay.set(layer, delays, l.fail))
}

// link is one direction between two nodes.
type link struct{ from, to netip.Addr }

type lag struct {
	least, jitter time.Duration
	reorder       bool
	// ingress is the router's device on which the link's packets come in.
	ingress string
}

type packet struct {
	data []byte
	due  time.Time
}

type relay struct {
	// changing is held while the routing rules change, which must not hold up packets.
	changing sync.Mutex
	layers   map[string][]Delay
	device   *os.File

	mu   sync.Mutex
	lags map[link]lag
	// latest is when the last packet of each link is due, since the last change.
	latest map[link]time.Time
	// held is in order of due.
	held  []packet
	timer *time.Timer
}

func (r *relay) set(layer string, delays []Delay, fail func(error)) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if r.layers == nil {
		if err := r.open(fail); err != nil {
			return fmt.Errorf("start the relay: %w", err)
		}
	}
	r.layers[layer] = delays
	lags := addUp(r.layers)
	r.mu.Lock()
	before := r.lags
	r.lags, r.latest = lags, map[link]time.Time{}
	r.mu.Unlock()
	return tool(ruleChanges("add", lags, before)+ruleChanges("del", before, lags), "ip", "-batch", "-")
}

func addUp(layers map[string][]Delay) map[link]lag {
	lags := map[link]lag{}
	for _, delays := range layers {
		for _, d := range delays {
			for _, from := range d.From {
				for _, to := range Without(d.To, from) {
					key := link{netip.MustParseAddr(from.IP), netip.MustParseAddr(to.IP)}
					sum := lags[key]
					lags[key] = lag{sum.least + d.Least, sum.jitter + d.Jitter, sum.reorder || d.Reorder, from.routerDevice()}
				}
			}
		}
	}
	return lags
}

// ruleChanges returns a command for each of these links that is not among the
// others. A rule names the ingress so that it passes over a packet that is put back.
func ruleChanges(verb string, these, others map[link]lag) string {
	var commands strings.Builder
	for key, lag := range these {
		if _, both := others[key]; !both {
			fmt.Fprintf(&commands, "rule %s iif %s to %s lookup %d\n", verb, lag.ingress, key.to, relayTable)
		}
	}
	return commands.String()
}

func (r *relay) open(fail func(error)) (err error) {
	if r.device, err = openTUN(relayDevice); err != nil {
		return err
	}
	// A packet that is put back comes from a device that does not lead to its sender.
	for _, device := range []string{"all", relayDevice} {
		if err := os.WriteFile("/proc/sys/net/ipv4/conf/"+device+"/rp_filter", []byte("0"), 0o644); err != nil {
			return err
		}
	}
	commands := fmt.Sprintf("link set dev %s txqueuelen %d up\nroute add default dev %[1]s table %[3]d\n", relayDevice, maxHeldPackets, relayTable)
	if err := tool(commands, "ip", "-batch", "-"); err != nil {
		return err
	}
	r.layers, r.latest, r.timer = map[string][]Delay{}, map[link]time.Time{}, time.AfterFunc(time.Hour, r.release)
	go func() {
		if err := r.receive(); !errors.Is(err, os.ErrClosed) {
			fail(fmt.Errorf("relay packets: %w", err))
		}
	}()
	return nil
}

func (r *relay) receive() error {
	buffer := make([]byte, maxPacketBytes)
	for {
		n, err := r.device.Read(buffer)
		if err != nil {
			return err
		}
		// The kernel also greets a new device in IPv6.
		if n >= ipHeaderBytes && buffer[0]>>4 == 4 {
			r.hold(slices.Clone(buffer[:n]))
		}
	}
}

func (r *relay) hold(data []byte) {
	key := link{netip.AddrFrom4([4]byte(data[12:16])), netip.AddrFrom4([4]byte(data[16:20]))}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.held) >= maxHeldPackets {
		return
	}
	lag := r.lags[key]
	due := time.Now().Add(lag.least + rand.N(lag.jitter+1))
	if !lag.reorder && due.Before(r.latest[key]) {
		due = r.latest[key]
	}
	r.latest[key] = due
	at := r.dueBy(due)
	r.held = slices.Insert(r.held, at, packet{data, due})
	if at == 0 {
		r.timer.Reset(time.Until(due))
	}
}

// dueBy returns how many of the held packets are due by t.
func (r *relay) dueBy(t time.Time) int {
	return sort.Search(len(r.held), func(i int) bool { return r.held[i].due.After(t) })
}

func (r *relay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := r.dueBy(time.Now())
	for _, p := range r.held[:count] {
		_, _ = r.device.Write(p.data) // a packet that the kernel refuses is one more that is lost
	}
	if r.held = slices.Delete(r.held, 0, count); len(r.held) > 0 {
		r.timer.Reset(time.Until(r.held[0].due))
	}
}

func (r *relay) close() {
	r.changing.Lock()
	defer r.changing.Unlock()
	if r.device != nil {
		_ = r.device.Close() // the lab may be closed twice
	}
}
