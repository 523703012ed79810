package intake

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/titan/titan/scheduler/action"
	"github.com/titan/titan/spec"
)

// Subject is where start messages arrive.
const Subject = "titan.workflow.start"

const (
	// queueGroup gives each message to one leader while an old one lingers.
	queueGroup = "titan"
	// maxParallel starts share commits. Messages past them wait in NATS's client
	// up to maxPendingBytes, and the rest are dropped without a reply.
	maxParallel     = 64
	maxPendingBytes = 64 << 20
	startTimeout    = 10 * time.Second
	reconnectWait   = time.Second
)

// startFunc admits a start message that has its tenant and its id.
type startFunc func(ctx context.Context, s spec.Start) (spec.Admission, error)

// subscription takes the start messages of one connection.
type subscription struct {
	connection spec.Connection
	start      startFunc
	logger     *slog.Logger
}

// run returns when ctx ends, and keeps trying whatever goes wrong until then.
func (s subscription) run(ctx context.Context) {
	for last := ""; ; {
		reason := action.Describe(s.connection, s.listen(ctx, func() { last = "" }))
		if ctx.Err() != nil {
			return
		}
		if reason != last {
			s.logger.Warn("not taking start messages; trying again", "error", reason)
		}
		last = reason
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectWait):
		}
	}
}

// listen serves one NATS connection until it breaks.
func (s subscription) listen(ctx context.Context, subscribed func()) error {
	conn, err := action.ConnectNATS(ctx, s.connection, nats.NoReconnect(), nats.PingInterval(15*time.Second), nats.PermissionErrOnSubscribe(true))
	if err != nil {
		return err
	}
	defer conn.Close()
	inbox, err := conn.QueueSubscribeSync(Subject, queueGroup)
	if err != nil {
		return err
	}
	if err := inbox.SetPendingLimits(nats.DefaultMaxChanLen, maxPendingBytes); err != nil {
		return err
	}
	confirm, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := errors.Join(conn.FlushWithContext(confirm), conn.LastError()); err != nil {
		return err
	}
	subscribed()
	s.logger.Info("taking start messages", "subject", Subject)

	var handlers sync.WaitGroup
	defer handlers.Wait()
	slots := make(chan struct{}, maxParallel)
	for {
		message, err := inbox.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			s.logger.Warn("start messages arrive faster than runs can start, and some were dropped")
			continue
		} else if err != nil {
			return err
		}
		slots <- struct{}{}
		handlers.Go(func() {
			defer func() { <-slots }()
			s.handle(ctx, message)
		})
	}
}

func (s subscription) handle(ctx context.Context, message *nats.Msg) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var admission spec.Admission
	start, err := decode(s.connection, message)
	if err == nil {
		admission, err = s.start(ctx, start)
	}
	if message.Reply == "" {
		if err != nil {
			s.logger.Warn("refused a start message that asked for no reply", "error", err)
		}
		return
	}
	// The sender finds out by its own timeout, and may send the same id again.
	_ = message.RespondMsg(reply(admission, err))
}

var statusOf = map[spec.Code]int{
	spec.CodeInvalid: http.StatusBadRequest, spec.CodeForbidden: http.StatusForbidden, spec.CodeNotFound: http.StatusNotFound,
	spec.CodeConflict: http.StatusConflict, spec.CodeTooLarge: http.StatusRequestEntityTooLarge, spec.CodeFull: http.StatusTooManyRequests,
}

// reply has the body that the HTTP API would give.
func reply(admission spec.Admission, err error) *nats.Msg {
	if err == nil {
		body, _ := json.Marshal(admission)
		return &nats.Msg{Data: body}
	}
	refusal, ok := errors.AsType[*spec.Error](err)
	if !ok {
		refusal = &spec.Error{Code: spec.CodeUnavailable, Message: err.Error()}
	}
	status, ok := statusOf[refusal.Code]
	if !ok {
		status = http.StatusServiceUnavailable
	}
	body, _ := json.Marshal(refusal)
	return &nats.Msg{Data: body, Header: nats.Header{
		action.HeaderServiceError:     {strings.Join(strings.Fields(refusal.Error()), " ")},
		action.HeaderServiceErrorCode: {strconv.Itoa(status)},
	}}
}
