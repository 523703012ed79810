package session

import (
	"context"

	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// ReadLog asks a worker for one chunk of an attempt's log. Its error is a
// *spec.Error with CodeUnavailable.
func (h *Hub) ReadLog(ctx context.Context, worker string, request wire.LogRequest) (wire.LogChunk, error) {
	unreachable := spec.Errorf(spec.CodeUnavailable, "worker %s, which has the log, is not connected", worker)
	found, ok := h.sessions.Load(worker)
	if !ok {
		return wire.LogChunk{}, unreachable
	}
	s := found.(*session)
	request.ID = s.lastID.Add(1)
	answer := make(chan wire.LogChunk, 1)
	s.readers.Store(request.ID, answer)
	defer s.readers.Delete(request.ID)
	if s.conn.Send(&wire.Down{ReadLogs: []wire.LogRequest{request}}) != nil {
		return wire.LogChunk{}, unreachable
	}
	select {
	case chunk := <-answer:
		return chunk, nil
	case <-s.ended:
		if len(answer) > 0 {
			return <-answer, nil
		}
		return wire.LogChunk{}, unreachable
	case <-ctx.Done():
		return wire.LogChunk{}, spec.Errorf(spec.CodeUnavailable, "worker %s did not answer in time", worker)
	}
}
