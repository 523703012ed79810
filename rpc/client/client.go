package client

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// DefaultServer is where a client looks when it is given no servers.
const DefaultServer = "http://127.0.0.1:" + defaultPort

const defaultPort = "7400"

// Options configure a Client. The zero value reaches a server on this machine.
type Options struct {
	// Servers are URLs. A bare HOST[:PORT] means port 7400, and HTTPS if CA is set.
	Servers []string
	Token   string
	// CA holds the PEM certificates to trust in place of the system's.
	CA []byte
	// Tenant defaults to the token's tenant, else to "default".
	Tenant string
	// User is recorded as who asked, by a cluster that has no credentials.
	User string
	// Stale lets any server answer reads from its own copy, without a majority.
	Stale bool
	// HTTPClient replaces the default transport, and CA with it.
	HTTPClient *http.Client
	// RetryFor is how long a call goes on after its first failure, at most five
	// minutes. The default is six seconds, or two if no server has ever answered.
	RetryFor time.Duration
	// WaitThrough is the longest outage that a wait or a followed log outlasts
	// once a server has answered this client. The default is ten minutes.
	WaitThrough time.Duration
	// OnOutage, if set, is told when a wait has had no answer for a few
	// seconds, and with nil when it has one again.
	OnOutage func(error)
}

// Client calls a cluster. It is safe for concurrent use.
type Client struct {
	options Options
	servers []*url.URL
	http    *http.Client
	// preferred indexes the server to try first.
	preferred atomic.Int32
	// reached tells an outage, which is worth waiting out, from a wrong address.
	reached atomic.Bool
}

// New returns a client. It does not contact the cluster.
func New(o Options) (*Client, error) {
	if o.RetryFor < 0 || o.RetryFor > maxRetryFor {
		return nil, fmt.Errorf("the time to retry must be between 0 and %s", maxRetryFor)
	}
	o.Token = strings.TrimSpace(o.Token)
	if strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds a space or a character that no token has")
	}
	if o.WaitThrough <= 0 {
		o.WaitThrough = defaultWaitThrough
	}
	if len(o.Servers) == 0 {
		o.Servers = []string{DefaultServer}
	}
	c := &Client{options: o, http: o.HTTPClient}
	for _, server := range o.Servers {
		u, err := parseServer(server, len(o.CA) > 0)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, u)
	}
	if c.http == nil {
		var err error
		if c.http, err = newHTTPClient(o.CA, c.servers); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close drops the client's idle connections. The client stays usable.
func (c *Client) Close() {
	c.http.CloseIdleConnections()
}

// NewRunID returns a random id of the kind that Submit and Start pick.
func NewRunID() string {
	return strings.ToLower(rand.Text()[:13])
}

func parseServer(server string, secure bool) (*url.URL, error) {
	text := strings.TrimRight(strings.TrimSpace(server), "/")
	bare := !strings.Contains(text, "://")
	if bare && secure {
		text = "https://" + text
	} else if bare {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") ||
		u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("server %q is not a URL such as %s", server, DefaultServer)
	}
	if bare && u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), defaultPort)
	}
	return u, nil
}

func newHTTPClient(ca []byte, servers []*url.URL) (*http.Client, error) {
	config, err := trust(ca, servers)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig:     config,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     30 * time.Second,
		},
		// Titan never redirects, and following one would turn a write into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
