// Package record declares what the state machine stores, and what can be told from
// one record alone. Only package fsm changes a record.
//
// A field's stored name, and its place among the fields, are fixed for ever: replicas
// of different releases compare their bytes. A new field has omitempty and a format
// tag. Fields that msgpack skips are derived: a restore works them out afresh.
//
// Times are in Unix nanoseconds unless they say otherwise. A Generation marks a
// record that no clone of the state shares, which may therefore change in place.
package record
