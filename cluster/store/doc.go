// Package store owns a server's data folder:
//
//	lock              held by the one process that uses the folder
//	raft/format       the version of this layout
//	raft/log.db       the Raft log, the vote and the server's identity, in bolt
//	raft/log.journal  the newest entries of the log, until they move to log.db
//	raft/snapshots/   the latest snapshot
//
// Bolt has no checksums on its pages, so every value carries its own, and Open
// reads them all. A server that has lost part of what it acknowledged must not
// take part under its old id, so a damaged folder is refused, never repaired.
//
// A write that fails is not served. If it cannot be told whether one took effect
// and the folder would build on it, the folder halts, and its server must stop.
package store
