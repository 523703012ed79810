package daemon

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/spec"
)

// A server's cluster port and gossip port, counted from its HTTP port.
const (
	clusterOffset = 1
	gossipOffset  = 2
)

// invalid is an error in the options, which no restart would mend.
func invalid(format string, args ...any) error { return spec.Errorf(spec.CodeInvalid, format, args...) }

func nodeName(kind, name string) (string, error) {
	if name != "" {
		return name, spec.CheckName(kind, name)
	}
	host, err := os.Hostname()
	if err == nil {
		err = spec.CheckName(kind, host)
	}
	if err != nil {
		return "", invalid("the host name cannot name this %s (%v): give it a --name", kind, err)
	}
	return host, nil
}

// checkBind returns the address to listen on. Whoever reaches a node can run
// commands on the workers, so beyond loopback it needs credentials or consent.
func checkBind(bind, advertise, credentialsFile string, insecure bool) (netip.Addr, error) {
	ip, err := netip.ParseAddr(cmp.Or(bind, "127.0.0.1"))
	if err != nil {
		return ip, invalid("--bind takes an IP address, such as 127.0.0.1 or 0.0.0.0, not %q", bind)
	}
	ip = ip.Unmap()
	if advertise != "" {
		public, err := netip.ParseAddr(advertise)
		if err != nil || public.IsUnspecified() {
			return ip, invalid("--advertise takes the IP address at which others reach this node, not %q", advertise)
		}
		if ip.IsLoopback() && !public.IsLoopback() {
			return ip, invalid("nothing can reach %s while this node listens on %s: add --bind", advertise, ip)
		}
	}
	switch {
	case credentialsFile != "" && insecure:
		return ip, invalid("--credentials and --insecure exclude each other")
	case !ip.IsLoopback() && credentialsFile == "" && !insecure:
		return ip, invalid("refusing to listen on %s without credentials, since whoever reaches it could run commands: "+
			`make some with "titan cluster init" and pass --credentials, or pass --insecure on a network that you trust`, ip)
	}
	return ip, nil
}

// loadCredentials returns nil for no file.
func loadCredentials(file string, role credentials.Role) (*credentials.Credentials, error) {
	if file == "" {
		return nil, nil
	}
	loaded, err := credentials.Load(file)
	if err != nil {
		return nil, err
	}
	if loaded.Role() != role {
		return nil, invalid("%s holds the credentials of a %s: a %s needs %s.pem", file, loaded.Role(), role, role)
	}
	return loaded, nil
}

// joinAddress is an entry of --join.
type joinAddress struct {
	host string
	port int
}

func parseJoin(entries []string) ([]joinAddress, error) {
	var addresses []joinAddress
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		host, portText, err := net.SplitHostPort(entry)
		if err != nil {
			host, portText = strings.Trim(entry, "[]"), strconv.Itoa(DefaultPort)
		}
		port, err := strconv.Atoi(portText)
		_, notIP := netip.ParseAddr(host)
		if err != nil || port < 1 || port+gossipOffset > 65535 || host == "" || (notIP != nil && strings.ContainsAny(host, ":/ ")) {
			return nil, invalid("cannot join %q: write HOST or HOST:PORT, with the server's HTTP port", entry)
		}
		addresses = append(addresses, joinAddress{host, port})
	}
	return addresses, nil
}

func (a joinAddress) at(offset int) string {
	return net.JoinHostPort(a.host, strconv.Itoa(a.port+offset))
}

func apiURL(address string, c *credentials.Credentials) string {
	if c != nil {
		return "https://" + address
	}
	return "http://" + address
}
