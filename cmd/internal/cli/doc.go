// Package cli is the titan command: its flags, its output and its exit status.
//
// Results go to stdout, and progress and advice to stderr. A command parses
// and checks its input, calls rpc/client or daemon, and prints the answer.
package cli
