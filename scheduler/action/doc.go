// Package action sends a firing to a system outside the cluster: an HTTP
// service, NATS or PostgreSQL.
//
// Sending is at-least-once. Every try of a firing, by any leader, carries the
// same id, and JetStream and PostgreSQL use it to keep one effect. Nothing that
// this package returns shows a connection's address or credentials.
package action
