package record

import "github.com/titan/titan/execution"

// CacheEntry names the job whose result an equal job may take: the last to complete
// with the key. It goes when that job is retried or pruned.
type CacheEntry struct {
	Key string `msgpack:"key"`
	Job JobKey `msgpack:"job"`
	// Result is set while the job is archived.
	Result *Result `msgpack:"result,omitempty"`
}

// Result is what a hit in the cache takes from a job.
type Result struct {
	// From names the job as RUN/JOB.
	From      string               `msgpack:"from"`
	EndedAt   int64                `msgpack:"ended_at"`
	Outputs   []string             `msgpack:"outputs,omitempty"`
	Artifacts *execution.Artifacts `msgpack:"artifacts,omitempty"`
}

// Caching is what a job with the option cache keeps for it.
type Caching struct {
	// Key is that of the running attempt, or of the one that completed.
	Key string `msgpack:"key,omitempty"`
	// Base is the part of the key that the items of an each job share.
	Base string `msgpack:"base,omitempty"`
	// From names, as RUN/JOB, the job whose result this one took.
	From string `msgpack:"from,omitempty"`
	// Skip makes the job run whatever the cache holds.
	Skip bool `msgpack:"skip,omitempty"`
}

// Caching returns a copy of what the job keeps for the cache.
func (j *Job) Caching() Caching {
	if c := j.Details().Caching; c != nil {
		return *c
	}
	return Caching{}
}

// EditCaching returns that of a job that may be changed, for changing.
func (j *Job) EditCaching() *Caching {
	own := j.Caching()
	j.EditDetails().Caching = &own
	return &own
}
