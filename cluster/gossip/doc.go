// Package gossip lets servers and workers find each other through memberlist.
//
// What it reports is a hint. A member may have died seconds ago, and whoever
// holds the gossip key, as every worker does, can claim any role. Callers
// learn addresses here and check identities on the connections they then make.
package gossip
