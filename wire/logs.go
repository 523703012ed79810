package wire

import "github.com/titan/titan/blob"

const (
	// StoresLogs is the capability of a worker that acts on Down.StoreLogs.
	StoresLogs = "store-logs"
	// MaxPackSpans bounds the spans of one LogPack.
	MaxPackSpans = 4096
)

// LogPack tells of a pack that the worker has put in the store, as an upload of its own.
// It is sent again after each Welcome until it is answered.
type LogPack struct {
	File blob.Ref `msgpack:"file"`
	// Spans has at most one for each attempt.
	Spans []LogSpan `msgpack:"spans"`
}

// LogName finds an attempt in the state even after it has ended. Its fields are those of
// the attempt's Spec.
type LogName struct {
	Fence     uint64 `msgpack:"fence"`
	Workspace uint64 `msgpack:"workspace"`
	Job       string `msgpack:"job"`
	// Tenant and Run find a run that was archived, or that of a service which has stopped.
	Tenant string `msgpack:"tenant,omitempty"`
	Run    string `msgpack:"run,omitempty"`
}

// LogSpan is a stretch of a log. It replaces the earlier ones that lie within it.
type LogSpan struct {
	LogName `msgpack:",inline"`
	Start   int64 `msgpack:"start,omitempty"`
	End     int64 `msgpack:"end"`
	// Size is that of the whole log. It is in the last span of one that the worker saw end.
	Size int64 `msgpack:"size,omitempty"`
	// The bytes from Head to Resume have been dropped, since the log is over its limit.
	Head   int64 `msgpack:"head,omitempty"`
	Resume int64 `msgpack:"resume,omitempty"`
}

// PackAnswer says that a LogPack is committed or no longer matters.
type PackAnswer struct {
	Owner blob.Owner `msgpack:"owner"`
	// Refused says that its upload has closed, so that its spans need a new pack.
	Refused bool `msgpack:"refused,omitempty"`
}
