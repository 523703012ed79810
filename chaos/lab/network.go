package lab

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// The network is a star. Each node has a namespace and a subnet of its own, and
// the harness's namespace routes between them. A partition is then one atomic
// change to one forward chain, and clients, which are not forwarded, reach every
// server on either side of it.

// prepareRouter turns the harness's own namespace into the middle of the star.
func prepareRouter() error {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	if len(addresses) > 0 {
		return errors.New("refusing to change a network namespace that is already in use")
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644); err != nil {
		return err
	}
	return tool("", "ip", "link", "set", "lo", "up")
}

// connect gives a node a namespace on the given subnet.
func (n *Node) connect(subnet int) error {
	n.namespace = filepath.Join(n.lab.config.Dir, n.Name+".netns")
	n.IP = fmt.Sprintf("10.77.%d.2", subnet)
	router := routerIP(subnet)
	if err := os.WriteFile(n.namespace, nil, 0o644); err != nil {
		return err
	}
	if err := tool("", "unshare", "--net="+n.namespace, "true"); err != nil {
		return err
	}
	link := n.routerDevice()
	if err := tool("", "ip", "link", "add", "name", link, "type", "veth", "peer", "name", "eth0", "netns", n.namespace); err != nil {
		return err
	}
	outer := fmt.Sprintf("address add %s/24 dev %s\nlink set %[2]s up\n", router, link)
	if err := tool(outer, "ip", "-batch", "-"); err != nil {
		return err
	}
	inner := fmt.Sprintf("link set lo up\naddress add %s/24 dev eth0\nlink set eth0 up\nroute add default via %s\n", n.IP, router)
	return tool(inner, "nsenter", "--net="+n.namespace, "ip", "-batch", "-")
}

// HarnessIP returns an address of this process that every node can always reach.
func (l *Lab) HarnessIP() string {
	if l.config.Isolated {
		return routerIP(1)
	}
	return "127.0.0.1"
}

func routerIP(subnet int) string { return fmt.Sprintf("10.77.%d.1", subnet) }

// routerDevice names the router's end of the node's cable.
func (n *Node) routerDevice() string { return "to-" + n.Name }

// Drop discards packets, of every protocol, that go from some nodes to others.
type Drop struct {
	From, To []*Node
	// Percent is the share to discard. Zero means all.
	Percent int
	// Reset answers TCP with a reset, so that the sender learns at once that the link is gone.
	Reset bool
}

// Between returns the drops that part two groups in both directions.
func Between(a, b []*Node) []Drop { return []Drop{{From: a, To: b}, {From: b, To: a}} }

// Filter replaces the drops of one layer. Layers add up and heal separately.
func (l *Lab) Filter(layer string, drops ...Drop) {
	if !l.config.Isolated {
		l.fail(errors.New("cannot filter packets on loopback"))
		return
	}
	var rules strings.Builder
	for _, d := range drops {
		if len(d.From) == 0 || len(d.To) == 0 {
			continue
		}
		// A delayed packet is forwarded twice. Judging it only as it sets out lets
		// it arrive after its link was cut.
		match := fmt.Sprintf("iifname != %q ip saddr { %s } ip daddr { %s } ", relayDevice, addresses(d.From), addresses(d.To))
		if d.Percent > 0 {
			match += fmt.Sprintf("numgen random mod 100 < %d ", d.Percent)
		}
		if d.Reset {
			rules.WriteString(match + "meta l4proto tcp reject with tcp reset\n")
		}
		rules.WriteString(match + "drop\n")
	}
	l.fail(tool(fmt.Sprintf("add table ip %[1]s\nflush table ip %[1]s\n"+
		"table ip %[1]s {\nchain faults {\ntype filter hook forward priority 0\n%[2]s}\n}\n", layer, &rules), "nft", "-f", "-"))
}

func addresses(nodes []*Node) string {
	var ips []string
	for _, n := range nodes {
		ips = append(ips, n.IP)
	}
	return strings.Join(ips, ",")
}
