// Package fsm is the replicated state machine: runs with their queue and
// waiting room, workers, schedules, services and the tenants' stores.
//
// A State is a pure function of the log. It reads no clock, draws no random
// number and ranges over no map; the leader stamps all of that into an entry.
// The leader works out an entry with a Draft on a clone, by the same code that
// every server then runs in ApplyLog.
//
// Exported fields of the records are what a snapshot stores. Unexported ones,
// and all indexes, follow from them: a restore derives them afresh, and
// CheckInvariants compares them with that derivation.
package fsm
