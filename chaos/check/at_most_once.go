package check

// atMostOnce counts starts in the ledger and accepts no excuse, not even a lost
// worker. The workload gives such jobs no retries.
func atMostOnce(e *evidence, v *Verdict) {
	for key, executions := range e.executions {
		if !e.plan(key).AtMostOnce {
			continue
		}
		v.Examined++
		if asked := 1 + e.retries(key.run); len(executions) > asked {
			v.violate("%s started %d times and was asked for %d times", key, len(executions), asked)
		}
	}
}
