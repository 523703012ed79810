package testpostgres

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// RequireCertificate turns TLS on, and adds a superuser who can sign in only with
// a client certificate. It returns the server's certificate in PEM, and that user's URL.
func (s *Server) RequireCertificate() (ca, url string) {
	s.t.Helper()
	ca, key := SelfSigned(s.t, "server")
	clientCertificate, clientKey := SelfSigned(s.t, "certified")
	// The server writes its own files, so that they belong to its account.
	data := s.Query("show data_directory")
	for name, text := range map[string]string{
		"server.crt": ca, "server.key": key, "clients.crt": clientCertificate,
		"pg_hba.conf": "hostssl all certified all cert\nhost all titan all scram-sha-256\n",
	} {
		s.Query(fmt.Sprintf("copy (select unnest(string_to_array('%s', E'\\n'))) to program 'cat > %s/%s'", text, data, name))
	}
	s.Query("create role certified superuser login")
	s.Query("alter system set ssl_ca_file = 'clients.crt'")
	s.Query("alter system set ssl = on")
	s.Query("select pg_reload_conf()")
	for deadline := time.Now().Add(90 * time.Second); s.Query("show ssl") != "on"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("PostgreSQL did not turn TLS on")
		}
	}

	url = strings.Replace(s.URL, "titan:"+Password, "certified", 1) + "?"
	dir := s.t.TempDir()
	for name, text := range map[string]string{"sslcert": clientCertificate, "sslkey": clientKey} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			s.t.Fatal(err)
		}
		url += name + "=" + filepath.Join(dir, name) + "&"
	}
	return ca, strings.TrimSuffix(url, "&")
}

// SelfSigned returns, in PEM, a certificate for a name and for 127.0.0.1, and its key.
func SelfSigned(t testing.TB, name string) (certificate, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}
