package daemon

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"github.com/titan/titan/cluster/credentials"
)

// maxConnections bounds the clients of the HTTP port, so that they cannot take
// the file descriptors that Raft and the workers need. Further ones wait.
const maxConnections = 10_000

// listenServer opens a server's HTTP and cluster ports, having seen that its
// gossip port is free. Port zero finds three in a row.
func listenServer(ip netip.Addr, port int) (public, internal net.Listener, err error) {
	if port < 0 || port+gossipOffset > 65535 {
		return nil, nil, invalid("--port must be from 1 to %d, since a server uses the next two ports as well", 65535-gossipOffset)
	}
	for range 100 {
		if public, internal, err = listenAt(ip, port); err == nil || port != 0 {
			break
		}
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w: a server needs its --port and the two after it; is another one running?", err)
	}
	return public, internal, err
}

func listenAt(ip netip.Addr, port int) (public, internal net.Listener, err error) {
	// Plain "tcp" would turn 0.0.0.0 into every IPv6 address too.
	version := "6"
	if ip.Is4() {
		version = "4"
	}
	listen := func(port int) (*net.TCPListener, error) {
		return net.ListenTCP("tcp"+version, &net.TCPAddr{IP: ip.AsSlice(), Port: port})
	}
	first, err := listen(port)
	if err != nil {
		return nil, nil, err
	}
	port = int(netip.MustParseAddrPort(first.Addr().String()).Port())
	second, err := listen(port + clusterOffset)
	if err != nil {
		return nil, nil, errors.Join(err, first.Close())
	}
	third, err := listen(port + gossipOffset)
	if err != nil {
		return nil, nil, errors.Join(err, first.Close(), second.Close())
	}
	return first, second, third.Close()
}

// newHTTPServer sets no limit on a whole request, since a wait or a backup takes
// as long as it takes. The API sets a deadline for each body.
func newHTTPServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// These are failed handshakes, which every TCP health check causes.
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
}

func servePublic(server *http.Server, listener net.Listener) error {
	listener = netutil.LimitListener(listener, maxConnections)
	if server.TLSConfig == nil {
		return server.Serve(listener)
	}
	return server.ServeTLS(listener, "", "")
}

// httpsConfig returns nil for plain HTTP.
func httpsConfig(c *credentials.Credentials, certFile, keyFile string) (*tls.Config, error) {
	switch {
	case (certFile == "") != (keyFile == ""):
		return nil, invalid("--https-cert and --https-key go together")
	case c == nil && certFile != "":
		return nil, invalid("--https-cert needs --credentials: without them there are no tokens, and HTTPS would protect nothing")
	case c == nil:
		return nil, nil
	case certFile == "":
		return c.HTTPSTLS(), nil
	}
	own, err := loadCertificate(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	config := c.HTTPSTLS().Clone()
	cluster := config.GetCertificate
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		// Jobs call a server by its IP and trust the cluster's CA alone.
		if certificate := own.current(); certificate.Leaf.VerifyHostname(hello.ServerName) == nil || certifiesIP(certificate, hello) {
			return certificate, nil
		}
		return cluster(hello)
	}
	return config, nil
}

// certifiesIP is for a client that calls by IP, and so names no host.
func certifiesIP(certificate *tls.Certificate, hello *tls.ClientHelloInfo) bool {
	host, _, _ := net.SplitHostPort(hello.Conn.LocalAddr().String())
	return hello.ServerName == "" && certificate.Leaf.VerifyHostname(host) == nil
}
