package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// checkOrigin keeps web pages out. A page can send a request to any address,
// which the Origin gives away, or point a name of its own at this server, which
// the Host does.
func (a *API) checkOrigin(r *http.Request) error {
	// Load balancers probe by names of their own, and learn nothing here.
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		return nil
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	// A browser finishes a handshake only for a name in the certificate.
	certified := r.TLS != nil && host != "" && strings.EqualFold(r.TLS.ServerName, strings.TrimSuffix(host, "."))
	if !certified && !a.allowsHost(host) {
		return forbidden("this server does not answer to the host name %q: add it with --allow-host", host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			return forbidden("a page from %q may not use this server", origin)
		}
	}
	if new(http.CrossOriginProtection).Check(r) != nil {
		return forbidden("a page from another site may not use this server")
	}
	return nil
}

func (a *API) allowsHost(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if host == "localhost" {
		return true
	}
	// No page can rebind an address, so any will do where the server may be
	// reached by one that it does not know, as behind NAT.
	exposed := a.config.Insecure || a.config.Credentials != nil
	if ip, err := netip.ParseAddr(host); err == nil && (exposed || ip.IsLoopback()) {
		return true
	}
	if creds := a.config.Credentials; creds != nil {
		// A proxy may dial an address, and so name the host in the request alone.
		if own, err := creds.HTTPSTLS().GetCertificate(nil); err == nil && own.Leaf.VerifyHostname(host) == nil {
			return true
		}
	}
	for _, allowed := range a.config.Hosts {
		allowed = strings.ToLower(strings.TrimSuffix(allowed, "."))
		if suffix, wild := strings.CutPrefix(allowed, "*"); host == allowed || wild && strings.HasSuffix(host, suffix) {
			return true
		}
	}
	return false
}
