// Package cluster is a server's Raft node and its membership. A Node replicates
// an fsm.State, tells its owner when it leads, founds or joins a cluster, and
// keeps the list of servers in step with those that gossip finds.
//
// Servers are known by their random ids and never by their addresses, which are
// looked up at each connection. Errors that callers see are *spec.Error.
package cluster
