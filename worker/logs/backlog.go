package logs

import (
	"bufio"
	"bytes"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/wire"
)

const (
	// maxInMemory bounds the ended logs that keep their tail, to be packed without a read.
	maxInMemory = 4096
	// minForgotten keeps a short journal from being written anew for each log that it loses.
	minForgotten = 256
)

// backlog lists the logs that the cluster's store lacks some of. Its lock is taken last.
//
// Its journal is the cluster's id and then a journalEntry for each log. An entry is appended
// at a log's first output, and the whole is written anew after each round of packs. Like the
// logs it is not synced, and a failure to write it costs only what a crash would then lose.
type backlog struct {
	path    string
	enabled atomic.Bool

	mu      sync.Mutex
	cluster string
	logs    map[uint64]*unstoredLog
	journal *os.File
	// forgotten counts the journal's entries that are of no more use.
	forgotten int
}

type journalEntry struct {
	Name   wire.LogName `msgpack:"name"`
	Stored spans        `msgpack:"stored,omitempty"`
}

type unstoredLog struct {
	half int64
	// total is how much its file has taken.
	total atomic.Int64

	// The rest is under the backlog's lock.
	journalEntry
	// log is nil once only the file can serve.
	log   *Log
	ended bool
	// printed stays zero for a log of an earlier process, whose end nobody saw.
	printed  int64
	packedAt time.Time
}

func (s *Store) openBacklog() {
	b := &backlog{path: s.dir + ".unstored", logs: map[uint64]*unstoredLog{}}
	s.backlog = b
	journal, err := os.Open(b.path)
	if err != nil {
		return
	}
	defer journal.Close()
	decoder := msgpack.NewDecoder(bufio.NewReader(journal))
	for b.cluster, err = decoder.DecodeString(); err == nil; {
		u := &unstoredLog{ended: true}
		if err = decoder.Decode(&u.journalEntry); err != nil {
			break
		}
		if f, err := openFile(s.path(u.Name.Fence)); err == nil {
			u.half, b.logs[u.Name.Fence] = f.half, u
			u.total.Store(f.total)
			_ = f.Close()
		}
	}
}

// Join drops the backlog of an earlier process if that was for another cluster.
func (s *Store) Join(cluster string) {
	b := s.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cluster != cluster {
		b.cluster = cluster
		clear(b.logs)
		_ = os.Remove(b.path) // its first line tells whose it is
	}
}

// StartStoring puts the running logs, and all later ones, in the backlog. Those that have
// ended stay on this worker only.
func (s *Store) StartStoring() {
	b := s.backlog
	if b.enabled.Load() {
		return
	}
	b.mu.Lock()
	b.rewrite()
	b.mu.Unlock()
	b.enabled.Store(true)
	for _, log := range s.liveLogs() {
		log.mu.Lock()
		log.enlist()
		log.mu.Unlock()
	}
}

// Unstored returns how many bytes the store lacks. An ended log counts for at least one
// until the store knows of its end.
func (s *Store) Unstored() (size int64) {
	b := s.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, u := range b.logs {
		total := u.total.Load()
		for _, hole := range u.Stored.holes(total, droppedOf(total, u.half)) {
			size += hole.size()
		}
		if u.ended {
			size++
		}
	}
	return size
}

func (b *backlog) add(log *Log) *unstoredLog {
	u := &unstoredLog{half: log.file.half, journalEntry: journalEntry{Name: log.name}, log: log}
	entry, err := msgpack.Marshal(&u.journalEntry)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.logs[log.name.Fence] = u
	if b.journal != nil && err == nil {
		_, _ = b.journal.Write(entry)
	}
	return u
}

func (b *backlog) end(u *unstoredLog, printed int64, inMemory bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if u.ended, u.printed = true, printed; !inMemory || len(b.logs) > maxInMemory {
		u.log = nil
	}
}

func (b *backlog) has(fence uint64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logs[fence] != nil
}

func (b *backlog) forget(fence uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.logs[fence] == nil {
		return
	}
	delete(b.logs, fence)
	// While the store takes nothing, no round of packs shortens the journal.
	if b.forgotten++; b.forgotten > max(len(b.logs), minForgotten) {
		b.rewrite()
	}
}

// rewrite is called with the lock held. If it fails, the old journal goes on.
func (b *backlog) rewrite() {
	b.forgotten = 0
	var data bytes.Buffer
	encoder := msgpack.NewEncoder(&data)
	encoder.UseCompactInts(true)
	_ = encoder.EncodeString(b.cluster) // a buffer takes all
	for _, u := range b.logs {
		_ = encoder.Encode(&journalEntry{Name: u.Name, Stored: u.Stored.joined()})
	}
	next, err := os.OpenFile(b.path+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return
	}
	if _, err := next.Write(data.Bytes()); err == nil && os.Rename(next.Name(), b.path) == nil {
		b.journal, next = next, b.journal
	}
	_ = next.Close() // a nil file only says so
}

func (b *backlog) closeJournal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.journal.Close() // as above
}
