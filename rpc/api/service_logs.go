package api

import (
	"slices"
	"strconv"
	"time"

	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/rpc/internal/logread"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/wire"
)

// restartPause is how soon to look again for a replica's next attempt.
const restartPause = 200 * time.Millisecond

type serviceLogInput struct {
	Name    string `path:"name"`
	Replica int    `query:"replica" minimum:"0" doc:"The replica's index."`
	Attempt int    `query:"attempt" minimum:"0" doc:"By default the replica's latest."`
	Fence   int64  `query:"fence" minimum:"0" doc:"Read the attempt with this Titan-Fence, or else the next from its start."`
	Offset  int64  `query:"offset" minimum:"0" doc:"The Titan-Next-Offset of the previous chunk."`
	Tail    int    `query:"tail" minimum:"0" doc:"Start so many lines before the end."`
	Wait    string `query:"wait" doc:"Block for up to so long while there is nothing to read."`
	LineFilter
}

func readServiceLog(c *call, in *serviceLogInput) error {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return err
	}
	if in.Attempt > 0 && in.Fence > 0 {
		return invalid("give attempt or fence, not both")
	}
	filter, err := in.parse()
	if err != nil {
		return err
	}
	deadline := time.Now().Add(min(wait, maxLogWait))
	r, err := c.reader()
	for err == nil {
		var next logStep
		if next, err = c.readReplica(r, in, filter, max(time.Until(deadline), 0)); err != nil {
			break
		}
		if next.pause == 0 {
			c.w.Header().Set("Titan-Fence", strconv.FormatUint(next.attempt.Fence, 10))
			c.sendChunk(next.attempt.Number, next.chunk)
			return nil
		}
		r, err = c.reread(next.pause, func(view.View) bool { return false })
	}
	return err
}

func (c *call) readReplica(r reader, in *serviceLogInput, filter logread.Filter, wait time.Duration) (logStep, error) {
	attempts, err := r.live.ReplicaAttempts(c.tenant, in.Name, in.Replica)
	if err != nil {
		return logStep{}, err
	}
	at, fence := len(attempts)-1, uint64(in.Fence)
	if in.Attempt > 0 {
		if at = slices.IndexFunc(attempts, func(a spec.Attempt) bool { return a.Number == in.Attempt }); at < 0 {
			return logStep{}, spec.Errorf(spec.CodeNotFound, "replica %d of service %s has no attempt %d", in.Replica, in.Name, in.Attempt)
		}
	} else if fence > 0 {
		// Numbers start again when a service is replaced, but fences only rise.
		at = slices.IndexFunc(attempts, func(a spec.Attempt) bool { return a.Fence >= fence })
	}
	if at < 0 {
		return logStep{pause: min(wait, restartPause)}, nil
	}
	request := wire.LogRequest{Wait: wait}
	if fence == 0 || fence == attempts[at].Fence {
		request.Offset, request.Lines = in.Offset, in.Tail
	}
	return c.readAttempt(r, attempts[at], r.live.ReplicaLog(c.tenant, in.Name, attempts[at].Fence), request, filter)
}
