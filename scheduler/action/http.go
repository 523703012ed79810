package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

func (l *link) sendHTTP(ctx context.Context, m Message) (string, error) {
	target, err := resolve(l.connection.URL, m.Action.HTTP.Path)
	if err != nil {
		return "", finalError{err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(m.Action.HTTP.Body))
	if err != nil {
		return "", finalError{err}
	}
	header := m.header()
	for name, value := range m.Connection.Headers {
		if header.Get(name) == "" {
			header.Set(name, value)
		}
	}
	header.Set("Idempotency-Key", m.key())
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "titan"))
	token, err := l.tokens.authorize(ctx, header)
	if err != nil {
		return "", err
	}
	request.Header, request.Host = header, header.Get("Host")

	response, err := l.client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	// The status is the answer. A body that breaks off is no reason to send again.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReadBytes))
	reply := response.Status
	if body = bytes.TrimSpace(body); len(body) > 0 {
		reply += ": " + string(body)
	}
	reply = hide(reply, token)

	switch status := response.StatusCode; {
	case status/100 == 2:
		return reply, nil
	case status/100 == 3:
		return "", finalError{fmt.Errorf("%s: redirects are not followed; put the final address in the connection", response.Status)}
	case status == http.StatusUnauthorized && token != "":
		l.tokens.refuse(token)
		return "", errors.New(reply)
	case transient(status):
		return "", busyError{errors.New(reply), retryAfter(response.Header)}
	}
	return "", finalError{errors.New(reply)}
}

// retryAfter reads a number of seconds or a date (RFC 9110, 10.2.3). A date is on
// the other system's clock, so it counts from that system's Date if there is one.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if until, err := http.ParseTime(text); err == nil {
		if now, err := http.ParseTime(header.Get("Date")); err == nil {
			return until.Sub(now)
		}
		return time.Until(until)
	}
	seconds, _ := strconv.ParseUint(text, 10, 16) // too large a number gives the largest
	return time.Duration(seconds) * time.Second
}

// transient includes 409, which a service that honours Idempotency-Key answers
// while it is still working on the try of an earlier leader.
func transient(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return status >= 500 && status != http.StatusNotImplemented
}

// resolve puts a schedule's path and query below a connection's URL. The
// schedule can change no part of that URL.
func resolve(base, path string) (string, error) {
	target, err := url.Parse(base)
	if err != nil {
		return "", errors.New("the connection's URL is not valid")
	}
	below, err := url.Parse(path)
	if err != nil || below.Scheme != "" || strings.HasPrefix(path, "//") || below.Fragment != "" || climbs(below.Path) {
		return "", fmt.Errorf("path %q does not stay below the connection's URL", path)
	}
	if below.Path != "" {
		target.RawPath = strings.TrimSuffix(target.EscapedPath(), "/") + "/" + strings.TrimPrefix(below.EscapedPath(), "/")
		if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
			return "", fmt.Errorf("path %q: %w", path, err)
		}
	}
	query, err := url.ParseQuery(below.RawQuery)
	if err != nil {
		return "", fmt.Errorf("path %q: %w", path, err)
	}
	for name := range query {
		if target.Query().Has(name) {
			return "", fmt.Errorf("path %q sets %s, which the connection's URL already does", path, name)
		}
	}
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query.Encode(), "&")
	return target.String(), nil
}

// climbs reports whether some server would read a segment of a decoded path as
// "..". Some decode again, take a backslash for a slash, or drop ";parameters".
func climbs(path string) bool {
	path = strings.ToLower(path)
	if strings.Contains(path, "%25") {
		return true
	}
	path = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/", "%3b", ";").Replace(path)
	for segment := range strings.SplitSeq(path, "/") {
		segment, _, _ = strings.Cut(segment, ";")
		if strings.TrimFunc(segment, func(r rune) bool { return r <= ' ' }) == ".." {
			return true
		}
	}
	return false
}
