// Package storesim drives a server's real data folder as Raft would, on a disk
// that fails, fills up and loses power, as a function of a seed.
//
// After each step it holds what the folder serves against what it acknowledged:
//
//   - While the process lives, a write that failed is not served.
//   - After a restart or a power cut the folder opens, holds all that was
//     acknowledged, and holds each write that failed either whole or not at all.
//   - What it serves after a restart counts as acknowledged from then on.
package storesim
