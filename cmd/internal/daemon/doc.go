// Package daemon wires the parts of Titan into a running server or worker, and
// holds the two repairs that work on a stopped server's data folder. It decides
// nothing itself: it checks options, opens listeners, and starts and stops the
// parts in the right order.
package daemon
