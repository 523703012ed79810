package check

// leftovers requires that no job outlived its run and nothing outlived the nodes.
func leftovers(e *evidence, v *Verdict) {
	v.Examined = len(e.executions)
	for _, process := range e.Leftovers {
		v.violate("still running: %s", process)
	}
}
