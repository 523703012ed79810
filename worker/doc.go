// Package worker runs the attempts that a cluster's leader assigns.
//
// This package is the shell: it finds the leader, moves messages and keeps time.
// What to do is decided in session, which is pure. An attempt is carried out by
// runner, with a driver, logs and workspace; folder guards the data folder.
package worker
