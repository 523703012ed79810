package credentials

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func errorOf[T any](_ T, err error) error { return err }

func (c cluster) issue(name, tenant string) *Credentials {
	return must(Load(must(IssueWorker(c.dir, name, tenant, true))))
}

// Released workers hold certificates like this one, so it never changes.
func TestFrozenBindingsKeepTheirMeaning(t *testing.T) {
	leaf := &x509.Certificate{
		Subject: pkix.Name{OrganizationalUnit: []string{"named worker"}},
		URIs:    []*url.URL{must(url.Parse("titan://worker?issued=2026-01-02T03%3A04%3A05.000000006Z&name=gpu-1&tenant=blue"))},
	}
	if b := bindingOf(leaf); b == nil || b.Name != "gpu-1" || b.Tenant != "blue" || !b.IssuedAt.Equal(time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)) {
		t.Errorf("the binding is %+v", b)
	}
}

func TestAWorkersOwnFileBindsItAndIsNotOverwrittenUnasked(t *testing.T) {
	c := newCluster(t)
	name := strings.Repeat("W.", 64)
	path := must(IssueWorker(c.dir, name, "blue", false))
	own, before := must(Load(path)), must(os.ReadFile(path))
	if b := own.Binding(); b.Name != name || !b.Allows("blue") || b.Allows("red") || b.Allows("") || c.worker.Binding() != nil {
		t.Errorf("the binding is %+v, and the shared certificate's %+v", b, c.worker.Binding())
	}
	if role := must(handshake(c.server.ListenTLS(), own.DialTLS())); role != RoleWorker || own.Keyring() != nil || !bytes.Equal(own.GossipKey(), c.server.GossipKey()) {
		t.Errorf("its role is %q, or its keys are not a worker's", role)
	}
	if unit := Role(unitOf(own.first.pair.Leaf)); unit == RoleWorker || unit == RoleServer {
		t.Errorf("the first release would take it for the shared certificate of a %s", unit)
	}
	if _, err := IssueWorker(c.dir, name, "", false); !errors.Is(err, fs.ErrExist) || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("a second one changed the file, or gave %v", err)
	}
	check(t, os.Chmod(path, 0o644))
	if b := c.issue(name, "").Binding(); !b.Allows("red") || !b.Allows("") {
		t.Errorf("the replacement is %+v", b)
	}
	for _, path := range []string{filepath.Dir(path), path, must(IssueWorker(c.dir, "new", "", false))} {
		if mode := must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
	check(t, os.Remove(c.path(CAKeyFile)))
	wantError(t, errorOf(IssueWorker(c.dir, "w", "", false)), "needs the CA's key")
}

func TestARevocationOutlastsRenewalAndSparesALaterIssue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		own, other, revoked := c.issue("w", "blue"), c.issue("other", ""), time.Now()
		policy := WorkerPolicy{RevokedAt: func(name string) time.Time { return map[string]time.Time{"w": revoked}[name] }}
		want := func(b *Binding, wantRefusal, wantLater string) {
			t.Helper()
			holds := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
			if refusal, later := policy.Check(b); !holds(refusal, wantRefusal) || !holds(later, wantLater) {
				t.Errorf("%+v is refused for %q, or put off for %q", b, refusal, later)
			}
		}
		want(own.Binding(), "was revoked", "")
		want(other.Binding(), "", "")
		want(nil, "", "")
		want(&Binding{Name: "w", IssuedAt: time.Now().Add(time.Second)}, "", "check the clocks")

		time.Sleep(lifetime + day)
		want(other.Binding(), "", "expired")
		if renewed := must(Renew(c.dir, nil)); len(renewed) != 2 {
			t.Errorf("renewed %q", renewed)
		}
		time.Sleep(reloadInterval)
		want(other.Binding(), "", "")
		want(own.Binding(), "was revoked", "")
		if b := own.Binding(); b.Tenant != "blue" || time.Until(b.ExpiresAt) < lifetime-day {
			t.Errorf("the renewal is %+v", b)
		}
		want(c.issue("w", "blue").Binding(), "", "")

		policy.RequireOwn = true
		want(nil, "--require-worker-certificates", "")
		want(other.Binding(), "", "")
	})
}

func TestARunningWorkerKeepsItsNameAndTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		own := c.issue("w", "blue")
		for _, other := range []*Credentials{c.worker, c.issue("x", "blue"), c.issue("w", "red")} {
			check(t, os.WriteFile(own.path, must(other.first.encode()), 0o600))
			time.Sleep(reloadInterval)
			if own.current() != own.first {
				t.Errorf("it took up %+v", own.Binding())
			}
		}
	})
}

func TestRenewalSignsNothingThatThisCADidNotSign(t *testing.T) {
	c, other := newCluster(t), newCluster(t)
	path, server := c.issue("w", "").path, c.read(ServerFile)
	foreign := other.issue("w", "").first
	check(t, os.WriteFile(path, must(foreign.encode()), 0o600))
	wantError(t, errorOf(Renew(c.dir, nil)), "another cluster")
	foreign.ca = c.server.first.ca
	check(t, os.WriteFile(path, must(foreign.encode()), 0o600))
	wantError(t, errorOf(Renew(c.dir, nil)), "damaged")
	if !bytes.Equal(c.read(ServerFile), server) {
		t.Error("a renewal that failed changed server.pem")
	}
}
