// Package client is the Go SDK for a Titan cluster.
//
// A [Client] has a method for each route of the HTTP API. It tries every
// server that it was given, leaves one that is dead or frozen, and repeats a
// call through an election. Repeating is safe because the client picks the id
// of each run and of each write before the first try.
//
// A call fails in one of three ways:
//
//   - The cluster refused it and changed nothing. The error is a [*spec.Error].
//   - No majority of servers could be reached. The error matches [ErrUnreachable].
//   - A write was sent and never answered. The error matches
//     [ErrUnknownOutcome], beside [ErrUnreachable] or the context's error.
package client
