// Package fsm is the replicated state machine: runs with their queue and
// waiting room, workers, schedules, services and the tenants' stores.
//
// A State is a pure function of the log. It reads no clock, draws no random
// number and ranges over no map; the leader stamps all of that into an entry.
// The leader works out an entry with a Draft on a clone, by the same code that
// every server then runs in ApplyLog.
//
// A snapshot stores the tables of records. All indexes follow from those: a restore
// derives them afresh, and CheckInvariants compares them with that derivation.
//
// This package holds the commands and their rules. What needs no State is below it:
// plan, record, snapshot, format and pairs. Package view reads it for users.
package fsm
