// Package logs keeps the output of attempts on a worker's disk.
//
// A log has no file until there is output. Past its limit it keeps its first and
// its last half, and readers are told how much is missing between them. Secrets
// are masked before anything is stored, so no reader can see one.
//
// Once the leader asks for it, each log that has output is in a backlog until the
// cluster's store has all of it. Packs makes what is to be sent, and a journal lets the
// next process carry on.
package logs
