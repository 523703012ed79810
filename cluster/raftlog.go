package cluster

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger passes all that Raft says to the debug level. Raft logs an error
// for every heartbeat to a dead peer; the node itself logs what an operator needs.
type raftLogger struct {
	hclog.Logger
	to *slog.Logger
}

func newRaftLogger(to *slog.Logger) hclog.Logger { return raftLogger{hclog.NewNullLogger(), to} }

func (l raftLogger) Info(message string, args ...any)  { l.write(message, args) }
func (l raftLogger) Warn(message string, args ...any)  { l.write(message, args) }
func (l raftLogger) Error(message string, args ...any) { l.write(message, args) }

func (l raftLogger) write(message string, args []any) {
	if !l.to.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	l.to.Debug("raft: "+message, texts...)
}
