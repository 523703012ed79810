package check

// collected requires the servers' disks to hold no blob once every run is pruned.
func collected(e *evidence, v *Verdict) {
	v.Examined = e.Store.Blobs
	for _, file := range e.Store.Left {
		v.violate("%s stays after the last run was pruned", file)
	}
}
