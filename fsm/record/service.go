package record

// Service gives a name to the hidden run that was last started under it. That
// run's jobs are the replicas, so they are queued, fenced, lost and killed by
// the same code as any job.
type Service struct {
	Key string `msgpack:"key"`
	// Replicas is the number of the hidden run, which goes once it has stopped.
	Replicas uint64 `msgpack:"replicas"`
	Owner    JobKey `msgpack:"owner"`
	Run      string `msgpack:"run"`
	Job      string `msgpack:"job"`
	Port     int    `msgpack:"port"`
}
