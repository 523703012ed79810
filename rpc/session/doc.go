// Package session is the servers' end of the workers' sessions. It carries
// messages between a connection and the scheduler, and reads logs through it.
package session
