package fsm

import (
	"sync/atomic"

	"github.com/tidwall/btree"
)

// Format is the newest version of entries and snapshots that this release
// reads and writes.
const Format = 1

// State is everything that the servers agree on. One goroutine at a time may
// change or clone it. Any number may read one that no longer changes.
type State struct {
	header
	records
	indexes

	// generation marks the records that no clone shares, which may therefore
	// change in place.
	generation uint64
	// maxOpen is the limit on open jobs under which the current entry was drafted.
	maxOpen int
	// unblocked and emptied hold the consequences of the current command, so
	// that a long chain of them needs no recursion.
	unblocked []JobKey
	emptied   []uint64
	// effects is nil except under a Draft.
	effects *Effects
}

// header holds the state's scalars.
type header struct {
	Format   int    `msgpack:"format"`
	LogIndex uint64 `msgpack:"index"`
	Entries  uint64 `msgpack:"entries"`
	// Now is the time of the last entry. Like all times here, it is in Unix
	// nanoseconds, and it is only as steady as the leaders' clocks.
	Now     int64  `msgpack:"now"`
	LastRun uint64 `msgpack:"last_run"`
	// LastFence numbers attempts. LastSerial numbers all else that needs an order.
	LastFence  uint64 `msgpack:"last_fence"`
	LastSerial uint64 `msgpack:"last_serial"`
	// ConnectionChanges counts the commands that stored or deleted a connection.
	ConnectionChanges uint64 `msgpack:"connection_changes,omitempty"`
	// Stage holds the parts so far of an entry that is too large for one.
	Stage [][]byte `msgpack:"stage,omitempty"`
}

// records are the tables that a snapshot stores. Runs, jobs and tenants change
// through their edit methods. Any other record is replaced, never changed.
type records struct {
	tenants     *btree.Map[string, *tenant]
	runs        *btree.Map[uint64, *run]
	jobs        *btree.Map[JobKey, *job]
	workers     *btree.Map[string, *Worker]
	workflows   *btree.Map[string, *workflow]
	schedules   *btree.Map[string, *schedule]
	firings     *btree.BTreeG[*firing]
	spans       *btree.BTreeG[span]
	outbox      *btree.Map[uint64, *Message]
	services    *btree.Map[string, *service]
	bundles     *btree.Map[string, *shipment]
	values      *btree.Map[string, *value]
	secrets     *btree.Map[string, *secret]
	connections *btree.Map[string, *connection]
	tokens      *btree.Map[string, *token]
	outcomes    *btree.Map[uint64, *outcome]
}

// indexes follow from the records.
type indexes struct {
	runIDs       *btree.Map[string, uint64]
	tenantRuns   *btree.BTreeG[member]
	correlations *btree.BTreeG[member]
	jobIDs       *btree.BTreeG[jobName]
	queue        *btree.BTreeG[ticket]
	heads        *btree.BTreeG[ticket]
	running      *btree.Map[uint64, JobKey]
	placements   *btree.BTreeG[placement]
	timers       *btree.BTreeG[timer]
	// holders counts the jobs or runs that hold each key, and waiters lists the
	// runs that wait for it.
	holders     *btree.Map[string, int]
	waiters     *btree.BTreeG[member]
	ended       *btree.BTreeG[ending]
	bundleUsers *btree.Map[string, int]
	tokenHashes *btree.Map[string, string]
	requestIDs  *btree.Map[string, uint64]
	// overdue lists the open runs that have passed their deadline. lateServices
	// has the key of a job in the place of a run's number.
	overdue      *btree.BTreeG[member]
	lateServices *btree.BTreeG[member]

	load
	openJobs    int
	endedJobs   int // the jobs of ended runs
	failedJobs  int // those of them in failed runs
	bundleBytes int
}

// degree keeps nodes small, because the first change after a clone copies every
// node on its path.
const degree = 16

var generations atomic.Uint64

// New returns the state of a cluster whose log is empty.
func New() *State {
	return &State{
		header: header{Format: 1},
		records: records{
			tenants:     btree.NewMap[string, *tenant](degree),
			runs:        btree.NewMap[uint64, *run](degree),
			jobs:        btree.NewMap[JobKey, *job](degree),
			workers:     btree.NewMap[string, *Worker](degree),
			workflows:   btree.NewMap[string, *workflow](degree),
			schedules:   btree.NewMap[string, *schedule](degree),
			firings:     newSet((*firing).less),
			spans:       newSet(span.less),
			outbox:      btree.NewMap[uint64, *Message](degree),
			services:    btree.NewMap[string, *service](degree),
			bundles:     btree.NewMap[string, *shipment](degree),
			values:      btree.NewMap[string, *value](degree),
			secrets:     btree.NewMap[string, *secret](degree),
			connections: btree.NewMap[string, *connection](degree),
			tokens:      btree.NewMap[string, *token](degree),
			outcomes:    btree.NewMap[uint64, *outcome](degree),
		},
		indexes:    newIndexes(),
		generation: generations.Add(1),
	}
}

func newIndexes() indexes {
	return indexes{
		runIDs:       btree.NewMap[string, uint64](degree),
		tenantRuns:   newSet(member.less),
		correlations: newSet(member.less),
		jobIDs:       newSet(jobName.less),
		queue:        newSet(ticket.lessByClass),
		heads:        newSet(ticket.less),
		running:      btree.NewMap[uint64, JobKey](degree),
		placements:   newSet(placement.less),
		timers:       newSet(timer.less),
		holders:      btree.NewMap[string, int](degree),
		waiters:      newSet(member.less),
		ended:        newSet(ending.less),
		bundleUsers:  btree.NewMap[string, int](degree),
		tokenHashes:  btree.NewMap[string, string](degree),
		requestIDs:   btree.NewMap[string, uint64](degree),
		overdue:      newSet(member.less),
		lateServices: newSet(member.less),
	}
}

// Clone returns an independent copy in constant time. The two share what
// neither has changed since.
func (s *State) Clone() *State {
	s.generation = generations.Add(1)
	return &State{
		header: s.header,
		records: records{
			tenants:     s.tenants.Copy(),
			runs:        s.runs.Copy(),
			jobs:        s.jobs.Copy(),
			workers:     s.workers.Copy(),
			workflows:   s.workflows.Copy(),
			schedules:   s.schedules.Copy(),
			firings:     s.firings.Copy(),
			spans:       s.spans.Copy(),
			outbox:      s.outbox.Copy(),
			services:    s.services.Copy(),
			bundles:     s.bundles.Copy(),
			values:      s.values.Copy(),
			secrets:     s.secrets.Copy(),
			connections: s.connections.Copy(),
			tokens:      s.tokens.Copy(),
			outcomes:    s.outcomes.Copy(),
		},
		indexes: indexes{
			runIDs:       s.runIDs.Copy(),
			tenantRuns:   s.tenantRuns.Copy(),
			correlations: s.correlations.Copy(),
			jobIDs:       s.jobIDs.Copy(),
			queue:        s.queue.Copy(),
			heads:        s.heads.Copy(),
			running:      s.running.Copy(),
			placements:   s.placements.Copy(),
			timers:       s.timers.Copy(),
			holders:      s.holders.Copy(),
			waiters:      s.waiters.Copy(),
			ended:        s.ended.Copy(),
			bundleUsers:  s.bundleUsers.Copy(),
			tokenHashes:  s.tokenHashes.Copy(),
			requestIDs:   s.requestIDs.Copy(),
			overdue:      s.overdue.Copy(),
			lateServices: s.lateServices.Copy(),
			load:         s.load,
			openJobs:     s.openJobs,
			endedJobs:    s.endedJobs,
			failedJobs:   s.failedJobs,
			bundleBytes:  s.bundleBytes,
		},
		maxOpen:    s.maxOpen,
		generation: generations.Add(1),
	}
}

// Index returns the log index of the last entry that ApplyLog was given.
func (s *State) Index() uint64 { return s.LogIndex }

// Sequence counts the entries that have taken effect. It tells a leader whether
// its last one did.
func (s *State) Sequence() uint64 { return s.Entries }

func (s *State) nextSerial() uint64 {
	s.LastSerial++
	return s.LastSerial
}
