// Package wire holds the messages between a worker and the leader.
//
// A worker dials a server's cluster port, writes SessionByte, sends a Hello and
// reads a Welcome. If that admits it, Up and Down messages follow in order on
// the same connection. Logs and shipped files travel as chunks that the
// receiver asks for one at a time, so they cannot crowd out results and need no
// flow control of their own.
package wire
