package check

// files requires every attempt of a run with shipped files to have found exactly
// those in its workspace, and no job to have failed for want of them.
func files(e *evidence, v *Verdict) {
	for _, run := range e.FileRuns {
		if run.Refusal != "" {
			v.violate("%s was refused, though its id was free and its files stored: %s", run.Run, run.Refusal)
		} else if run.State != run.Want {
			v.violate("%s ended as %q and not as %s", run.Run, run.State, run.Want)
		}
		for _, job := range run.Jobs {
			digests := e.observed[jobKey{run.Label, job}]
			if len(digests) == 0 {
				v.violate("%s/%s never got to read its files", run.Run, job)
			}
			for _, digest := range digests {
				v.Examined++
				if digest != run.Digest {
					v.violate("%s/%s found files with the digest %s, and was shipped %s", run.Run, job, digest, run.Digest)
				}
			}
		}
	}
}
