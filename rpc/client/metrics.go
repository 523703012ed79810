package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Metrics returns one server's metrics in Prometheus's text format. The
// address is the Address of a spec.ServerStatus. It makes one try.
func (c *Client) Metrics(ctx context.Context, address string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tryLimit)
	defer cancel()
	target := url.URL{Scheme: c.servers[0].Scheme, Host: address, Path: "/metrics"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return "", err
	}
	if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	var text []byte
	err = c.exchange(request, func(response *http.Response) (err error) {
		text, err = io.ReadAll(response.Body)
		return err
	})
	if final, refused := errors.AsType[finalError](err); refused {
		err = final.error
	}
	if err != nil {
		return "", fmt.Errorf("read the metrics of %s: %w", address, err)
	}
	return string(text), nil
}
