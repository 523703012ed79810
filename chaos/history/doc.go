// Package history holds the evidence of a chaos run: what clients asked and
// were told, what jobs wrote to the ledger, which faults were injected, and
// what the cluster said of itself at the end. It is plain data, so a run can be
// saved and checked again.
package history
