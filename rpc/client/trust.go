package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
)

// anyServer is a name in every server certificate that a cluster's CA issues.
// Jobs are given their servers as IPs, which a certificate made beforehand
// cannot list.
const anyServer = "server.titan.internal"

// trust returns TLS settings that accept what ca signed, or what the system
// trusts if there is no ca.
func trust(ca []byte, servers []*url.URL) (*tls.Config, error) {
	if len(ca) == 0 {
		return &tls.Config{MinVersion: tls.VersionTLS12}, nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("the CA holds no PEM certificate")
	}
	// A handshake does not say which IP was dialled. Each listed one is a
	// server that the caller trusts.
	namesOfIPs := []string{anyServer}
	for _, server := range servers {
		if net.ParseIP(server.Hostname()) != nil {
			namesOfIPs = append(namesOfIPs, server.Hostname())
		}
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the chain and the name
		VerifyConnection: func(state tls.ConnectionState) (err error) {
			options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			names := namesOfIPs
			if state.ServerName != "" {
				names = []string{state.ServerName}
			}
			for _, options.DNSName = range names {
				if _, err = state.PeerCertificates[0].Verify(options); err == nil {
					return nil
				}
			}
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		},
	}, nil
}
