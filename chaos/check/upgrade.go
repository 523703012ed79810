package check

// upgrade judges only a run with both releases. An old server that an upgrade
// shuts out exits, which crashes reports.
func upgrade(e *evidence, v *Verdict) {
	r := e.Releases
	if r == nil {
		v.Skipped = true
		return
	}
	v.Examined = len(r.Early) + len(r.FinalFormats)
	for _, try := range r.Early {
		if try.Accepted {
			v.violate("an upgrade was allowed at %s, while %v ran the first release", try.At, try.Old)
		}
	}
	if r.Format == 0 {
		v.violate("the cluster was never upgraded")
		return
	}
	for server, format := range r.FinalFormats {
		if format != r.Format {
			v.violate("%s has format %d after an upgrade to %d", server, format, r.Format)
		}
	}
}
