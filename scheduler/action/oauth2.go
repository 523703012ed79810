package action

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/titan/titan/spec"
)

// tokenCache stands in for oauth2.ReuseTokenSource, which can neither take a
// context for each call nor drop a token that has been refused.
type tokenCache struct {
	config   *clientcredentials.Config // nil without OAuth2
	client   *http.Client
	fetching chan struct{}
	token    atomic.Pointer[oauth2.Token]
	refused  atomic.Pointer[string]
}

func newTokenCache(o *spec.OAuth2, client *http.Client) *tokenCache {
	cache := &tokenCache{client: client, fetching: make(chan struct{}, 1)}
	if o != nil {
		cache.config = &clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes}
	}
	return cache
}

// authorize sets the Authorization header, and returns the token in it.
func (c *tokenCache) authorize(ctx context.Context, header http.Header) (string, error) {
	if c.config == nil {
		return "", nil
	}
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	token, refused := c.token.Load(), c.refused.Swap(nil)
	if !token.Valid() || (refused != nil && *refused == token.AccessToken) {
		c.token.Store(nil)
		var err error
		if token, err = c.config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.client)); err != nil {
			return "", tokenError(err)
		}
		c.token.Store(token)
	}
	header.Set("Authorization", token.Type()+" "+token.AccessToken)
	return token.AccessToken, nil
}

// refuse makes the next try fetch a new token, unless one has already.
func (c *tokenCache) refuse(token string) { c.refused.Store(&token) }

// tokenError leaves out the body of the answer, which may quote the request.
func tokenError(err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("get an OAuth2 token: %s", describe(err))
	}
	err = fmt.Errorf("get an OAuth2 token: %s %s", answer.Response.Status, answer.ErrorCode)
	if transient(answer.Response.StatusCode) {
		return busyError{err, retryAfter(answer.Response.Header)}
	}
	return finalError{err}
}
