package history

import "github.com/titan/titan/spec"

// Archive is the evidence on archived runs and the audit trail.
type Archive struct {
	Revisits []Revisit
	Listings []Listing
	// Runs and Records count the runs and the audit records in segments after healing.
	Runs, Records int
	// Trail is the audit trail of all tenants after healing.
	Trail []spec.AuditRecord
	// Replies are what each server then answered from its own index.
	Replies []Reply
}

// Revisit is a run that its one client came back to once it was due to be archived.
type Revisit struct {
	// Ended was read as it ended, Later just before Action, and Final once any run under
	// its id had ended again. One that was not found has no id.
	Ended, Later, Final spec.RunStatus
	// Action is the answered try of a submit, a retry or a delete.
	Action Call
	// Reuse is that of a submit of the same content, which follows a delete and Final.
	Reuse Call `json:",omitzero"`
}

// Listing is all the pages of one list of runs.
type Listing struct {
	// Tenant is empty for the default one.
	Tenant string `json:",omitempty"`
	// Search and Workflow narrow it unless they are empty.
	Search, Workflow string `json:",omitempty"`
	// Stale names the server whose own state it is from. Otherwise any server got each page.
	Stale string `json:",omitempty"`
	Span
	Runs    []string
	Warning string `json:",omitempty"`
}

// Reply is a server's answer to a stale read, with all its pages.
type Reply struct {
	Server, Path string
	// Workflow is set for the statistics of one in the default tenant.
	Workflow string `json:",omitempty"`
	// Count is that of the items, or of the runs that the statistics cover.
	Count   int
	Digest  string
	Warning string `json:",omitempty"`
}
