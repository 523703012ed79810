package spec

import (
	"encoding/json"
	"time"
)

// Submission asks for a run of a workflow that comes with the request, or for
// its jobs to join a run.
type Submission struct {
	// ID names the run. The same id with the same content opens the same run.
	ID string `json:"id,omitempty"`
	// Exactly one of Workflow and Source, the text of a workflow file, is set.
	Workflow *Workflow         `json:"workflow,omitempty"`
	Source   string            `json:"source,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
	// Bundle is the hash of the shipped files, which are uploaded first.
	Bundle string `json:"bundle,omitempty"`
	// NoCache makes jobs run although the cache holds their results.
	NoCache bool `json:"no_cache,omitempty"`
	// Labels are for finding the run. Its jobs do not see them.
	Labels map[string]string `json:"labels,omitempty"`
}

// Start asks for a run of a named workflow, over HTTP or NATS.
type Start struct {
	Workflow      string            `json:"workflow"`
	Tenant        string            `json:"tenant,omitempty"`
	ID            string            `json:"id,omitempty"`
	Params        map[string]string `json:"params,omitempty"`
	Payload       json.RawMessage   `json:"payload,omitempty"`
	CorrelationID string            `json:"correlation_id,omitempty"`
	// At is what the run's jobs see as TITAN_SCHEDULED_AT.
	At time.Time `json:"at,omitzero"`
	// NoCache makes jobs run although the cache holds their results.
	NoCache bool `json:"no_cache,omitempty"`
	// Labels are for finding the run. Its jobs do not see them.
	Labels map[string]string `json:"labels,omitempty"`
}

// Admission answers a Submission or a Start.
type Admission struct {
	ID string `json:"id"`
	// Created is false when the request found its run or jobs already there.
	Created bool `json:"created"`
	// Jobs is the number of jobs that the request added.
	Jobs     int       `json:"jobs"`
	Warnings []Problem `json:"warnings,omitempty"`
}

// BundleStatus answers a request to keep shipped files.
type BundleStatus struct {
	// Stored is false if they have to be uploaded.
	Stored bool `json:"stored"`
}

// Change answers a cancel, a retry or a decision on a gate.
type Change struct {
	// Jobs is the number of jobs that the request moved.
	Jobs int `json:"jobs"`
	// State is that of the run just after the request. A cancelled run is still
	// running until the processes of its jobs have been killed.
	State RunState `json:"state"`
	// Warning says, one to a line, what a retry does that its caller may not expect.
	Warning string `json:"warning,omitempty"`
}

// Backfill asks for the occurrences of a schedule in [From, To), oldest first.
type Backfill struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Parallel is how many go at once. Zero means one.
	Parallel int `json:"parallel,omitempty"`
	// Rerun includes the occurrences that have fired before.
	Rerun  bool `json:"rerun,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// BackfillResult answers a Backfill.
type BackfillResult struct {
	// Fired lists the occurrences that fired, or would in a dry run.
	Fired []time.Time `json:"fired"`
	// Kept is the number of occurrences left alone because they fired before.
	Kept int `json:"kept"`
}

// ValueWrite sets a key in a tenant's store.
type ValueWrite struct {
	Value string `json:"value"`
	// IfRevision makes the write conditional. Zero asks that the key be absent.
	IfRevision *uint64 `json:"if_revision,omitempty"`
	// TTL removes the key after so long.
	TTL Duration `json:"ttl,omitempty"`
}

// TokenRequest asks for a new token.
type TokenRequest struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Tenant is the one tenant that the token may act in. An admin has none.
	Tenant string   `json:"tenant,omitempty"`
	TTL    Duration `json:"ttl,omitempty"`
}
