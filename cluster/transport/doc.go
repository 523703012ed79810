// Package transport carries Raft's messages. It wraps hashicorp/raft's network
// transport, and is where that library's known faults are worked around:
//
//   - Heartbeats take the ordinary path through Raft's main loop, and carry the commit index.
//   - A follower whose write is slow still answers its own leader's heartbeats.
//   - A snapshot replaces a log that conflicts with it.
//   - A follower commits only what the leader's message has matched.
//   - A follower that comes back is sent entries at once, not after a backoff.
//   - A server whose disk hangs turns messages away.
//   - A server that cannot lead stops telling the others that it does.
//
// It also records how far each follower has got, which Raft keeps to itself, and
// lets the followers write an entry at the same time as the leader.
package transport
