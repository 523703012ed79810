package api

import (
	"context"
	"crypto/subtle"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/titan/titan/cluster/credentials"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

const (
	// rootName is the caller who holds the token that came with the credentials.
	rootName = "admin"
	// allTenants, as a token's tenant, lets it act in any.
	allTenants = "*"
	// replicationGrace is how long a follower waits to hear of a new token.
	replicationGrace = 500 * time.Millisecond
)

var errBadToken = spec.Errorf(spec.CodeUnauthenticated, "the token is wrong or revoked, or belongs to a job that has ended")

var rankOfRole = map[spec.Role]int{spec.RoleViewer: 1, spec.RoleOperator: 2, spec.RoleAdmin: 3}

// caller is whom a request stands for.
type caller struct {
	name string
	role spec.Role
	// tenant is the only one that the caller may act in. Empty means any.
	tenant string
	// run is set for a job's token.
	run string
	// stored says that the token is good only while the state says so.
	stored bool
}

func (who caller) sees(tenant string) bool { return who.tenant == "" || who.tenant == tenant }

func (c *call) bearer() string {
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// authorize finds the caller and the tenant, and checks both against the route.
func (c *call) authorize() (err error) {
	if c.caller, err = c.authenticate(); err != nil {
		return err
	}
	who := c.caller
	if run := c.r.PathValue("run"); who.run != "" && (!c.route.jobs || run != "" && run != who.run) {
		return forbidden("a job's token can read, extend and cancel its own run (%s) and use its tenant's store, and nothing else", who.run)
	}
	if rankOfRole[who.role] < rankOfRole[c.route.role] {
		return forbidden("this needs the role %s, and token %s has the role %s", c.route.role, who.name, who.role)
	}
	return c.actIn(c.query.Get("tenant"))
}

// actIn sets the tenant of the call. Empty means the caller's own.
func (c *call) actIn(tenant string) error {
	switch {
	case tenant == "" && c.caller.tenant != "":
		tenant = c.caller.tenant
	case tenant == "":
		tenant = spec.DefaultTenant
	case !c.caller.sees(tenant):
		return forbidden("this token is for tenant %s, not %q", c.caller.tenant, tenant)
	}
	c.tenant = tenant
	return spec.CheckName("tenant", tenant)
}

func (c *call) authenticate() (caller, error) {
	creds := c.api.config.Credentials
	if creds == nil {
		name := c.r.Header.Get(headerUser)
		if len(name) > spec.MaxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return caller{}, invalid("%s must be up to %d bytes of printable UTF-8", headerUser, spec.MaxNameLength)
		}
		if name == "" {
			name = "anonymous"
		}
		return caller{name: name, role: spec.RoleAdmin}, nil
	}
	if subtle.ConstantTimeCompare([]byte(credentials.HashToken(c.bearer())), []byte(creds.AdminTokenHash())) == 1 {
		return caller{name: rootName, role: spec.RoleAdmin}, nil
	}

	who, err := c.lookUp(c.api.node.Stale())
	if !errors.Is(err, errBadToken) {
		// A leader has applied every revocation that it or an earlier one
		// acknowledged. If it is deposed, its read or write will fail anyway.
		return who, err
	}
	if c.leadership == nil {
		ctx, cancel := context.WithTimeout(c.r.Context(), replicationGrace)
		defer cancel()
		_ = c.api.node.Wait(ctx, func(s *fsm.State) bool { _, err := c.lookUp(s); return err == nil }) // the look-up below decides
		return c.lookUp(c.api.node.Stale())
	}
	// A refusal takes a barrier, in case a newer leader has made the token.
	state, err := c.state()
	if err != nil {
		return caller{}, err
	}
	return c.lookUp(state)
}

// lookUp finds a job's token or one that an admin created.
func (c *call) lookUp(state *fsm.State) (caller, error) {
	if fence, ok := c.api.keys().ParseJobToken(c.bearer()); ok {
		tenant, run, running := state.FenceOwner(fence)
		if !running {
			return caller{}, errBadToken
		}
		return caller{name: "job:" + run, role: spec.RoleOperator, tenant: tenant, run: run, stored: true}, nil
	}
	token, ok := state.TokenByHash(credentials.HashToken(c.bearer()))
	if !ok {
		return caller{}, errBadToken
	}
	if !token.ExpiresAt.IsZero() && !time.Now().Before(token.ExpiresAt) {
		return caller{}, spec.Errorf(spec.CodeUnauthenticated, "token %s expired at %s", token.Name, token.ExpiresAt.UTC().Format(time.RFC3339))
	}
	who := caller{name: token.Name, role: token.Role, tenant: token.Tenant, stored: true}
	if who.tenant == allTenants {
		who.tenant = ""
	}
	return who, nil
}

// stillAllowed checks the token again, for a request that has waited.
func (c *call) stillAllowed(state *fsm.State) error {
	if !c.caller.stored {
		return nil
	}
	_, err := c.lookUp(state)
	return err
}

// keys returns the keyring, which is nil, and still works, without credentials.
func (a *API) keys() *credentials.Keyring {
	if a.config.Credentials == nil {
		return nil
	}
	return a.config.Credentials.Keyring()
}
