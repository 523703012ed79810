package fsm

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

// A snapshot is the header and then each table: its name, its length and its
// records in order of key. Equal states therefore give equal bytes.
type section struct {
	name  string
	write func(*msgpack.Encoder) error
	read  func(*msgpack.Decoder) error
}

func (s *State) sections() []section {
	return []section{
		mapSection("tenants", s.tenants, func(t *tenant) string { return t.Name }),
		mapSection("runs", s.runs, func(r *run) uint64 { return r.Number }),
		mapSection("jobs", s.jobs, func(j *job) JobKey { return j.Key }),
		mapSection("workers", s.workers, func(w *Worker) string { return w.Name }),
		mapSection("workflows", s.workflows, func(w *workflow) string { return w.Key }),
		mapSection("schedules", s.schedules, func(sch *schedule) string { return sch.Key }),
		setSection("firings", s.firings),
		setSection("spans", s.spans),
		mapSection("outbox", s.outbox, func(m *Message) uint64 { return m.Serial }),
		mapSection("services", s.services, func(named *service) string { return named.Key }),
		mapSection("bundles", s.bundles, func(b *shipment) string { return b.Key }),
		mapSection("values", s.values, func(v *value) string { return v.Key }),
		mapSection("secrets", s.secrets, func(stored *secret) string { return scoped(stored.Tenant, stored.Name) }),
		mapSection("connections", s.connections, func(c *connection) string { return c.Name }),
		mapSection("tokens", s.tokens, func(t *token) string { return t.Name }),
		mapSection("outcomes", s.outcomes, func(o *outcome) uint64 { return o.Serial }),
	}
}

func mapSection[K cmp.Ordered, R any](name string, table treeMap[K, R], key func(R) K) section {
	scan := func(yield func(R) bool) { mapTree(table).Scan(func(_ K, record R) bool { return yield(record) }) }
	return newSection(name, table.Len(), scan, func(record R) { table.Load(key(record), record) })
}

func setSection[R any](name string, set treeSet[R]) section {
	return newSection(name, set.Len(), setTree(set).Scan, func(record R) { set.Load(record) })
}

func newSection[R any](name string, length int, scan func(func(R) bool), load func(R)) section {
	write := func(encoder *msgpack.Encoder) error {
		err := encoder.EncodeMulti(name, length)
		scan(func(record R) bool {
			if err == nil {
				err = encoder.Encode(record)
			}
			return err == nil
		})
		return err
	}
	read := func(decoder *msgpack.Decoder) error {
		var found string
		var records int
		if err := decoder.DecodeMulti(&found, &records); err != nil {
			return err
		}
		if found != name {
			return fmt.Errorf("found the table %q in its place", found)
		}
		for range records {
			var record R
			if err := decoder.Decode(&record); err != nil {
				return err
			}
			load(record)
		}
		return nil
	}
	return section{name: name, write: write, read: read}
}

// WriteSnapshot writes the whole state in its canonical form.
func (s *State) WriteSnapshot(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	encoder := newEncoder(buffered)
	if err := encoder.Encode(&s.header); err != nil {
		return fmt.Errorf("write the state: %w", err)
	}
	for _, table := range s.sections() {
		if err := table.write(encoder); err != nil {
			return fmt.Errorf("write the state's %s: %w", table.name, err)
		}
	}
	return buffered.Flush()
}

// ReadSnapshot returns the state that WriteSnapshot wrote. The caller makes sure
// that the bytes are not damaged.
func ReadSnapshot(r io.Reader) (*State, error) {
	s := New()
	decoder := msgpack.NewDecoder(r)
	if err := decoder.Decode(&s.header); err != nil {
		return nil, fmt.Errorf("read the state: %w", err)
	}
	if s.Format > Format {
		return nil, fmt.Errorf("read the state: %w", newerFormat(s.Format))
	}
	for _, table := range s.sections() {
		if err := table.read(decoder); err != nil {
			return nil, fmt.Errorf("read the state's %s: %w", table.name, err)
		}
	}
	if err := s.derive(); err != nil {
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
