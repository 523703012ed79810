package fsm

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// MaxEntryBytes bounds one entry of the log. A larger draft travels in parts.
const MaxEntryBytes = 512 << 10

// An entry is an envelope followed by commands, each as its kind and its fields.
type envelope struct {
	Format int `msgpack:"format"`
	// Term and Base say which leader drafted the entry, and after how many
	// others. Its decisions hold on that state alone.
	Term    uint64 `msgpack:"term"`
	Base    uint64 `msgpack:"base"`
	Time    int64  `msgpack:"time"`
	MaxOpen int    `msgpack:"max_open,omitempty"`
	// Part, from 1 to Parts, marks an entry that holds only a slice of the bytes
	// of its commands. The last part applies them all.
	Part  int `msgpack:"part,omitempty"`
	Parts int `msgpack:"parts,omitempty"`
}

// Command is one decision of the leader.
type Command interface {
	kind() string
	// apply makes the change if the decision still holds, and otherwise nothing.
	apply(s *State)
}

// commandKinds makes an empty command of each kind. The names are stored in the log.
var commandKinds = byKind(
	empty[Command, clientWrite], empty[Command, refusal], empty[Command, Assign], empty[Command, Finish],
	empty[Command, MarkReady], empty[Command, AddWorker], empty[Command, RemoveWorker],
	empty[Command, MarkDraining], empty[Command, Expire], empty[Command, Rewind], empty[Command, Prune],
	empty[Command, Fire], empty[Command, Skip], empty[Command, Sent], empty[Command, Upgrade],
)

func empty[I, T any]() I { return any(new(T)).(I) }

func byKind[I interface{ kind() string }](makers ...func() I) map[string]func() I {
	kinds := make(map[string]func() I, len(makers))
	for _, maker := range makers {
		kinds[maker().kind()] = maker
	}
	return kinds
}

// ApplyLog applies the entry that Raft committed at index in term. An error
// means that this release cannot follow the log: the server must stop.
func (s *State) ApplyLog(index, term uint64, data []byte) error {
	if err := s.applyEntry(term, data); err != nil {
		return fmt.Errorf("apply log entry %d: %w", index, err)
	}
	s.LogIndex = index
	return nil
}

func (s *State) applyEntry(term uint64, data []byte) error {
	reader := bytes.NewReader(data)
	var e envelope
	if err := msgpack.NewDecoder(reader).Decode(&e); err != nil {
		return err
	}
	if e.Format > Format {
		return newerFormat(e.Format)
	}
	if e.Term != term || e.Base != s.Entries {
		return nil
	}
	body := data[len(data)-reader.Len():]
	if e.Parts > 0 {
		if e.Part == 1 {
			s.Stage = nil
		}
		if e.Part != len(s.Stage)+1 {
			return nil
		}
		s.Stage = append(slices.Clip(s.Stage), bytes.Clone(body))
		if e.Part < e.Parts {
			return nil
		}
		body = bytes.Join(s.Stage, nil)
	}
	commands, err := decodeCommands(body)
	if err != nil {
		return err
	}
	s.open(e)
	for _, c := range commands {
		c.apply(s)
		s.settle()
	}
	return nil
}

// open starts an entry. It also drops the parts that a deposed leader left.
func (s *State) open(e envelope) {
	s.Entries++
	s.Now, s.maxOpen, s.Stage = e.Time, e.MaxOpen, nil
	s.forgetOutcomes()
}

func decodeCommands(body []byte) ([]Command, error) {
	reader := bytes.NewReader(body)
	decoder := msgpack.NewDecoder(reader)
	var commands []Command
	for reader.Len() > 0 {
		c, err := decodeKind(decoder, commandKinds)
		if err != nil {
			return nil, err
		}
		commands = append(commands, c)
	}
	return commands, nil
}

func decodeKind[I any](decoder *msgpack.Decoder, kinds map[string]func() I) (value I, err error) {
	kind, err := decoder.DecodeString()
	if err != nil {
		return value, err
	}
	maker, ok := kinds[kind]
	if !ok {
		return value, fmt.Errorf("this release does not know the command %q: upgrade this server", kind)
	}
	value = maker()
	return value, decoder.Decode(value)
}

func newerFormat(format int) error {
	return fmt.Errorf("it has format %d, and this release reads up to format %d: upgrade this server", format, Format)
}

// Upgrade raises the format of the state, once every server supports it.
type Upgrade struct {
	Format int `msgpack:"format"`
}

func (*Upgrade) kind() string { return "upgrade" }

func (c *Upgrade) apply(s *State) { s.Format = max(s.Format, c.Format) }
