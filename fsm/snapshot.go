package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/titan/titan/fsm/snapshot"
)

// sections returns those that the state's format has.
func (s *State) sections() (sections []snapshot.Section) {
	for _, t := range tables {
		if t.format <= s.Format {
			sections = append(sections, t.section(s))
		}
	}
	return sections
}

// WriteSnapshot writes the whole state. Records are in order of key, so equal states
// give equal bytes.
func (s *State) WriteSnapshot(w io.Writer) error {
	if err := snapshot.Write(w, &s.header, s.sections()); err != nil {
		return fmt.Errorf("write the state: %w", err)
	}
	return nil
}

// ReadSnapshot returns the state that WriteSnapshot wrote. The caller makes sure
// that the bytes are not damaged.
func ReadSnapshot(r io.Reader) (*State, error) {
	s := New()
	err := snapshot.Read(r, &s.header, func() ([]snapshot.Section, error) {
		if s.Format > Format {
			return nil, newerFormat(s.Format)
		}
		return s.sections(), nil
	})
	if err == nil {
		err = s.derive()
	}
	if err != nil {
		return nil, fmt.Errorf("read the state: %w", err)
	}
	return s, nil
}

// Hash returns the hash of the state's snapshot. Replicas at the same index
// must agree on it.
func (s *State) Hash() string {
	hash := sha256.New()
	mustEncode(s.WriteSnapshot(hash))
	return hex.EncodeToString(hash.Sum(nil))
}
