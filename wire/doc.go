// Package wire holds the messages between a worker and the leader.
//
// A worker dials a server's cluster port, writes SessionByte, sends a Hello and
// reads a Welcome. If that admits it, Up and Down messages follow in order on
// the same connection. Logs and shipped files travel as chunks that the
// receiver asks for one at a time, so they cannot crowd out results and need no
// flow control of their own.
//
// # Changing the protocol
//
// Either end may be of an older release, which skips a key that it does not know
// and says nothing. So a key keeps its name, its type and its meaning for ever, and
// Version stays as it is, since an older peer refuses any other. A new message is a
// new field of Up or Down, because no other frame may follow the Welcome. A new
// field is omitempty, its zero value means what the release before did, and it is of
// one of three kinds:
//
//   - An option of a job is a field of execution.Options with a capability tag. The
//     worker lists that name in Identity.Capabilities, and the leader assigns a job
//     that sets the option only to a worker that has listed it.
//   - Anything else that a worker must act on gets a name too, which the worker adds
//     to Identity.Capabilities. The leader sends it only to a worker that has listed
//     the name, and goes on serving the others without it.
//   - What a worker sends is either the answer to one of those, which only a leader
//     that asked will get, or advice that an older leader can safely skip. The
//     worker must not wait for an answer to advice.
//
// A new value of a field, such as an Outcome, counts as a new field. The leader
// never refuses a worker for a capability that it lacks, nor for one that the leader
// does not know. TestEveryNewFieldIsSafeWithAnOlderPeer fails for a field that has no
// capability tag, until it is told why that is safe.
package wire
