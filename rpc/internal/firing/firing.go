// Package firing checks the id that a schedule sends in a header, with which an
// HTTP request or a NATS message can start a run.
package firing

import (
	"regexp"
	"strings"

	"github.com/titan/titan/spec"
)

// suffix is an instant and, for a trigger or a rerun, a serial number.
var suffix = regexp.MustCompile(`^-?\d{1,19}(\.\d{1,20})?$`)

// CheckID accepts a name, with or without what a schedule adds to it.
func CheckID(id string) error {
	name, rest, fired := strings.Cut(id, "@")
	if fired && !suffix.MatchString(rest) {
		return spec.Errorf(spec.CodeInvalid, "the firing's id is not SCHEDULE@UNIXSECONDS")
	}
	return spec.CheckName("firing", name)
}
