package action

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/titan/titan/spec"
)

// The headers by which a NATS service marks its reply as an error. The code is
// read as an HTTP status.
const (
	HeaderServiceError     = "Nats-Service-Error"
	HeaderServiceErrorCode = "Nats-Service-Error-Code"
)

// ConnectNATS opens a NATS connection, and dials only while ctx lasts. Its
// errors must go through Describe before anyone sees them.
func ConnectNATS(ctx context.Context, c spec.Connection, options ...nats.Option) (*nats.Conn, error) {
	trust, err := tlsConfig(c)
	if err != nil {
		return nil, err
	}
	all := []nats.Option{
		nats.Name("titan"), nats.IgnoreDiscoveredServers(), nats.SkipHostLookup(), nats.SetCustomDialer(natsDialer{ctx}),
		// The default handler prints to stderr.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if trust != nil {
		all = append(all, nats.Secure(trust))
	}
	return nats.Connect(c.URL, append(all, options...)...)
}

type natsDialer struct{ ctx context.Context }

func (d natsDialer) Dial(network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: defaultTimeout}
	return dialer.DialContext(d.ctx, network, address)
}

// sendNATS has a NATS connection to itself for the try, because the server's
// refusal of a message is known only as that connection's last error.
func (l *link) sendNATS(ctx context.Context, m Message) (string, error) {
	a := m.Action.NATS
	if err := checkSubject(a.Subject); err != nil {
		return "", finalError{err}
	}
	header := m.header()
	header.Set(jetstream.MsgIDHeader, m.key())
	token, err := l.tokens.authorize(ctx, header)
	if err != nil {
		return "", err
	}
	conn, err := l.takeNATS(ctx)
	if errors.Is(err, nats.ErrAuthorization) {
		return "", finalError{err}
	} else if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) { cancel() })
	conn.SetClosedHandler(func(*nats.Conn) { cancel() })

	reply, err := deliver(ctx, conn, a.Mode, &nats.Msg{Subject: a.Subject, Header: natsHeader(header, m.Connection.Headers), Data: a.Body})
	if last := conn.LastError(); last != nil && (err != nil || errors.Is(last, nats.ErrPermissionViolation)) {
		err = last
	}
	if err == nil {
		l.idleNATS <- conn
		return hide(reply, token), nil
	}
	conn.Close()
	failure := errors.New(hide(describe(err), token))
	service, _ := errors.AsType[serviceError](err)
	switch {
	case service.code == 401 && token != "":
		l.tokens.refuse(token)
	case service.text != "" && !transient(service.code), errors.Is(err, nats.ErrPermissionViolation), errors.Is(err, nats.ErrMaxPayload):
		return "", finalError{failure}
	}
	return "", failure
}

// natsHeader adds a connection's headers as they are spelled. Unlike HTTP, NATS
// tells Nats-TTL from Nats-Ttl.
func natsHeader(own http.Header, added map[string]string) nats.Header {
	header := nats.Header(own.Clone())
	for name, value := range added {
		if own.Get(name) == "" {
			header.Set(name, value)
		}
	}
	return header
}

func (l *link) takeNATS(ctx context.Context) (*nats.Conn, error) {
	for {
		select {
		case conn := <-l.idleNATS:
			if conn.IsConnected() {
				return conn, nil
			}
			conn.Close()
		default:
			return ConnectNATS(ctx, l.connection, nats.NoReconnect(), nats.Timeout(min(l.timeout(), natsGreeting)))
		}
	}
}

// natsGreeting bounds the one step of a try that no context can interrupt.
const natsGreeting = defaultTimeout / 6

type serviceError struct {
	code int
	text string
}

func (e serviceError) Error() string {
	return fmt.Sprintf("the service answered %d: %s", e.code, e.text)
}

func deliver(ctx context.Context, conn *nats.Conn, mode spec.NATSMode, message *nats.Msg) (string, error) {
	switch mode {
	case spec.NATSRequest:
		reply, err := conn.RequestMsgWithContext(ctx, message)
		if err != nil {
			return "", err
		}
		if text := reply.Header.Get(HeaderServiceError); text != "" {
			code, _ := strconv.Atoi(reply.Header.Get(HeaderServiceErrorCode))
			return "", serviceError{code, text}
		}
		return string(reply.Data[:min(len(reply.Data), maxReadBytes)]), nil
	case spec.NATSQueue:
		stream, err := jetstream.New(conn)
		if err != nil {
			return "", err
		}
		ack, err := stream.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
		if errors.Is(err, jetstream.ErrNoStreamResponse) {
			return "", fmt.Errorf("no JetStream stream takes the subject %s", message.Subject)
		} else if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
			return "", serviceError{refusal.Code, refusal.Description}
		} else if err != nil {
			return "", err
		}
		if ack.Duplicate {
			return fmt.Sprintf("already in stream %s as message %d", ack.Stream, ack.Sequence), nil
		}
		return fmt.Sprintf("stored in stream %s as message %d", ack.Stream, ack.Sequence), nil
	default:
		if err := conn.PublishMsg(message); err != nil {
			return "", err
		}
		return "published", conn.FlushWithContext(ctx)
	}
}

// checkSubject also keeps a schedule from administering the NATS server with
// the connection's rights.
func checkSubject(subject string) error {
	if strings.HasPrefix(subject, "$JS.") || strings.HasPrefix(subject, "$SYS.") {
		return fmt.Errorf("subject %q belongs to the NATS server itself", subject)
	}
	for token := range strings.SplitSeq(subject, ".") {
		if token == "" || token == "*" || token == ">" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' }) {
			return fmt.Errorf("subject %q must be words joined by dots, without wildcards or spaces", subject)
		}
	}
	return nil
}
