package workload

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const sharedKeyPath = "/v1/kv/" + history.SharedKey

// tenant is the one client of a tenant. Another does the same beside it, under
// the same run ids, key and secret name.
type tenant struct {
	*Workload
	operator account
	mark     string
	other    string
}

func (w *Workload) tenancy(ctx, pace context.Context, r *rand.Rand, name, other string) {
	t := &tenant{Workload: w, operator: w.grant(ctx, name, name), mark: history.Mark(name), other: other}
	t.retry(ctx, t.submit("only-"+name, idle(t.mark)).as(t.operator))
	t.rotate(ctx)
	for round := 0; pause(pace, r, 4*time.Second); round++ {
		t.useSecret(ctx, fmt.Sprint("shared-", round))
		t.tryOtherTenant(ctx, r)
		t.useAndRevoke(ctx)
		t.try(ctx, t.view(pick(r, "/v1/runs?limit=4", "/v1/jobs?limit=4", "/v1/kv"), ""))
	}
	t.retry(ctx, t.view("/v1/runs/only-"+name+"?jobs=0", `"state":"running"`))
}

// grant creates an operator's token for a tenant.
func (w *Workload) grant(ctx context.Context, tenant, name string) account {
	var status spec.TokenStatus
	w.retry(ctx, op{
		call:    history.Call{Kind: history.Grant, Key: name},
		request: w.write(http.MethodPost, "/v1/tokens", spec.TokenRequest{Name: name, Role: spec.RoleOperator, Tenant: tenant}, &status),
	}.as(account{tenant: tenant}))
	// With none, the requests that follow would be the admin's.
	return account{tenant: tenant, token: cmp.Or(status.Token, "never-granted")}
}

// view reads a path as text, in which want must be.
func (t *tenant) view(path, want string) op {
	var body []byte
	return op{
		call: history.Call{Kind: history.View, Key: path, Value: want}, request: lab.Request{Path: path, Out: &body},
		answer: func() history.Answer { return history.Answer{Value: string(body)} },
	}.as(t.operator)
}

// tryOtherTenant asks for things of the other tenant, by naming it or only them.
func (t *tenant) tryOtherTenant(ctx context.Context, r *rand.Rand) {
	theirs := "/v1/runs/only-" + t.other
	for _, request := range []lab.Request{
		pick(r, lab.Request{Path: theirs}, t.write(http.MethodPost, theirs+"/cancel", nil, nil)),
		pick(r,
			lab.Request{Path: theirs + "?tenant=" + t.other},
			lab.Request{Path: sharedKeyPath + "?stale=true&tenant=" + t.other},
			t.write(http.MethodPost, theirs+"/cancel?tenant="+t.other, nil, nil),
			t.write(http.MethodPut, sharedKeyPath+"?tenant="+t.other, spec.ValueWrite{Value: t.mark}, nil),
			t.write(http.MethodPut, "/v1/secrets/"+secretName+"?tenant="+t.other, spec.SecretWrite{Value: t.mark}, nil)),
	} {
		t.try(ctx, op{call: history.Call{Kind: history.Trespass, Key: request.Path}, request: request}.as(t.operator))
	}
}

// useAndRevoke writes with a new token, revokes it, and writes with it again
// through every server. One more write sends its headers before the revocation
// and its body after. A read then shows if any of those took effect.
func (t *tenant) useAndRevoke(ctx context.Context) {
	name := t.unique("token")
	guest := t.grant(ctx, t.operator.tenant, name)
	put := func() op {
		value := t.unique(t.mark) + "."
		return op{
			call:    history.Call{Kind: history.TokenPut, Key: name, Value: value},
			request: t.write(http.MethodPut, sharedKeyPath, spec.ValueWrite{Value: value}, nil),
		}.as(guest)
	}
	allowed := t.retry(ctx, put())
	var writes sync.WaitGroup
	held, revoked := put(), make(chan struct{})
	held.request.Hold = revoked
	if t.does(heldWrites) {
		writes.Go(func() { t.try(ctx, held) })
	}
	lab.Sleep(ctx, 50*time.Millisecond) // for the headers to reach the leader
	t.retry(ctx, op{
		call: history.Call{Kind: history.Revoke, Key: name}, request: t.write(http.MethodDelete, "/v1/tokens/"+name, nil, nil),
	}.as(account{tenant: guest.tenant}))
	close(revoked)
	for _, server := range t.Lab.Voters() {
		writes.Go(func() { t.send(ctx, t.client, server, put()) })
	}
	writes.Wait()
	t.retry(ctx, t.view(sharedKeyPath, allowed.Value))
}
