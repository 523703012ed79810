package history

import "time"

// Releases is the evidence of a run with the first release beside this one.
type Releases struct {
	// LeftOut names what clients did not do, and UntilUpgrade the faults that had to
	// wait, for the first release's sake.
	LeftOut, UntilUpgrade []string
	// OldStarts and NewStarts count the processes of each release.
	OldStarts, NewStarts int
	Early                []EarlyUpgrade
	// Format is what the first upgrade to succeed answered, and zero without one.
	Format     int
	UpgradedAt time.Duration
	// FinalFormats holds what each server gave as the cluster's format after healing.
	FinalFormats map[string]int
}

// EarlyUpgrade is an answer to an upgrade while the servers in Old ran the first release.
type EarlyUpgrade struct {
	At       time.Duration
	Old      []string
	Accepted bool
}
