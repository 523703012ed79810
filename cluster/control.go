package cluster

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/spec"
)

// controlTimeout bounds a call from one server to another.
const controlTimeout = 10 * time.Second

// What one server can ask of another.
const (
	opInspect  = "inspect"  // how are you?
	opPoll     = "poll"     // may I found a cluster with you?
	opAnnounce = "announce" // to the leader: count me in, at this address
	opRemove   = "remove"   // to the leader: remove me
	opCatchUp  = "catch-up" // fetch the stored files that you lack, and say when you have them
	opWitness  = "witness"  // do you find this leader gone too?
	opConfirm  = "confirm"  // to the leader: how far is the state, after a barrier?
)

type request struct {
	Op string `json:"op"`
	// Admitted goes with opAnnounce. See store.Identity.
	Admitted bool `json:"admitted,omitempty"`
	// Leader and Term go with opWitness.
	Leader peer   `json:"leader,omitzero"`
	Term   uint64 `json:"term,omitempty"`
}

type reply struct {
	Error *spec.Error `json:"error,omitempty"`
	// Leader is who leads, if that is known. It goes with an error and with opInspect.
	Leader peer `json:"leader,omitzero"`
	// Format is the newest that the server supports. The first release leaves it out.
	Format int `json:"format,omitempty"`

	// For opInspect. Applied answers opConfirm too.
	Ready     bool   `json:"ready,omitempty"`
	LastIndex uint64 `json:"last_index,omitempty"`
	Applied   uint64 `json:"applied,omitempty"`
	// For opPoll: the other new servers that it knows of.
	Others []peer `json:"others,omitempty"`
	// For opWitness, if it does.
	Witness *standing `json:"witness,omitempty"`
}

func (r reply) format() int { return max(r.Format, 1) }

// call asks another server. A refusal comes back as a *spec.Error, with the reply.
func (n *Node) call(ctx context.Context, to peer, r request) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	var answer reply
	conn, err := n.dialPeer(ctx, to, controlByte)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		err = exchange(conn, r, &answer)
	}
	if err != nil {
		return answer, unavailable("ask server %s: %v", to.Name, err)
	}
	if answer.Error != nil {
		return answer, answer.Error
	}
	return answer, nil
}

func (n *Node) serveControl(conn net.Conn, caller greeting) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(n.ctx, controlTimeout)
	defer cancel()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	var r request
	if readFrame(conn, &r) != nil {
		return
	}
	var answer reply
	var err error
	switch r.Op {
	case opInspect:
		answer = n.inspect()
	case opPoll:
		answer.Others, err = n.answerPoll(caller.From)
	case opAnnounce:
		err = n.admit(ctx, caller, r.Admitted)
	case opRemove:
		err = n.Remove(ctx, caller.From.ID)
	case opCatchUp:
		err = n.catchUp(ctx, n.self)
	case opWitness:
		answer.Witness = n.witness(ctx, r.Leader, r.Term)
	case opConfirm:
		if err = n.confirm(ctx); err == nil {
			answer.Applied = n.Stale().Index()
		}
	default:
		err = spec.Errorf(spec.CodeInvalid, "release %s does not know the request %q", n.config.Release, r.Op)
	}
	if err != nil {
		answer.Leader = n.leadership.view().leader
		if !errors.As(err, &answer.Error) {
			answer.Error = &spec.Error{Code: spec.CodeUnavailable, Message: err.Error()}
		}
	}
	answer.Format = fsm.Format
	_ = writeFrame(conn, answer)
}
