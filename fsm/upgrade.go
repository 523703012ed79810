package fsm

import (
	"fmt"

	"github.com/titan/titan/fsm/format"
	"github.com/titan/titan/spec"
)

// Format is the newest version of entries and snapshots that this release
// reads and writes. A state stays in an older one until an Upgrade.
const Format = 2

// leastFormat returns what a command needs: by its kind, or by a field that it sets.
func leastFormat(c Command) format.Need {
	if write, ok := c.(*clientWrite); ok {
		return opKinds.leastFormat(write.request.Op)
	}
	return commandKinds.leastFormat(c)
}

// checkFormat stands before every command that enters the log. It refuses one that
// a server which reads only the state's format would not apply to the same state.
func (d *Draft) checkFormat(c Command) error {
	if need := leastFormat(c); need.Format > d.state.Format {
		return spec.Errorf(spec.CodeConflict, "%s needs format %d, and the cluster is in format %d: once every server runs this release, run titan cluster upgrade",
			need.Name, need.Format, d.state.Format)
	}
	return nil
}

func newerFormat(format int) error {
	return fmt.Errorf("it has format %d, and this release reads up to format %d: upgrade this server", format, Format)
}

// Upgrade raises the format of the state. Its entry already has the new format, so
// a server that lacks it stops before that entry.
type Upgrade struct {
	Format int `msgpack:"format"`
}

func (*Upgrade) kind() string { return "upgrade" }

func (c *Upgrade) apply(s *State) {
	if s.Format < 2 && c.Format >= 2 {
		s.EpochBegan = s.Now
	}
	s.Format = max(s.Format, c.Format)
}

// UpgradeFormat asks for an Upgrade. The caller makes sure that every server
// supports the format. The reply says whether it changed.
type UpgradeFormat struct {
	Format int
}

func (*UpgradeFormat) kind() string { return "upgrade-format" }

func (op *UpgradeFormat) perform(s *State, _ caller) (Reply, error) {
	if op.Format > Format {
		return Reply{}, spec.Errorf(spec.CodeInvalid, "this release knows formats up to %d, and not %d", Format, op.Format)
	}
	return Reply{Created: op.Format > s.Format}, nil
}

func (op *UpgradeFormat) commands(s *State, write *clientWrite) []Command {
	if op.Format <= s.Format {
		return nil
	}
	line := &Audited{Action: "cluster.upgrade", Detail: fmt.Sprint("format ", op.Format), ClusterWide: true}
	return []Command{&Upgrade{Format: op.Format}, write.audited(line)}
}
