package fsm

import (
	"sync/atomic"

	"github.com/tidwall/btree"
)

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
	tenants     treeMap[string, *tenant]
	runs        treeMap[uint64, *run]
	jobs        treeMap[JobKey, *job]
	workers     treeMap[string, *Worker]
	workflows   treeMap[string, *workflow]
	schedules   treeMap[string, *schedule]
	firings     treeSet[*firing]
	spans       treeSet[span]
	outbox      treeMap[uint64, *Message]
	services    treeMap[string, *service]
	bundles     treeMap[string, *shipment]
	values      treeMap[string, *value]
	secrets     treeMap[string, *secret]
	connections treeMap[string, *connection]
	tokens      treeMap[string, *token]
	outcomes    treeMap[uint64, *outcome]
}

// indexes follow from the records.
type indexes struct {
	runIDs       treeMap[string, uint64]
	tenantRuns   treeSet[member]
	correlations treeSet[member]
	jobIDs       treeSet[jobName]
	queue        treeSet[ticket]
	heads        treeSet[ticket]
	running      treeMap[uint64, JobKey]
	placements   treeSet[placement]
	timers       treeSet[timer]
	// holders counts the jobs or runs that hold each key, and waiters lists the
	// runs that wait for it.
	holders     treeMap[string, int]
	waiters     treeSet[member]
	ended       treeSet[ending]
	bundleUsers treeMap[string, int]
	tokenHashes treeMap[string, string]
	requestIDs  treeMap[string, uint64]
	// overdue lists the open runs that have passed their deadline. lateServices
	// has the key of a job in the place of a run's number.
	overdue      treeSet[member]
	lateServices treeSet[member]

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
			tenants:     mapTree(s.tenants).Copy(),
			runs:        mapTree(s.runs).Copy(),
			jobs:        mapTree(s.jobs).Copy(),
			workers:     mapTree(s.workers).Copy(),
			workflows:   mapTree(s.workflows).Copy(),
			schedules:   mapTree(s.schedules).Copy(),
			firings:     setTree(s.firings).Copy(),
			spans:       setTree(s.spans).Copy(),
			outbox:      mapTree(s.outbox).Copy(),
			services:    mapTree(s.services).Copy(),
			bundles:     mapTree(s.bundles).Copy(),
			values:      mapTree(s.values).Copy(),
			secrets:     mapTree(s.secrets).Copy(),
			connections: mapTree(s.connections).Copy(),
			tokens:      mapTree(s.tokens).Copy(),
			outcomes:    mapTree(s.outcomes).Copy(),
		},
		indexes: indexes{
			runIDs:       mapTree(s.runIDs).Copy(),
			tenantRuns:   setTree(s.tenantRuns).Copy(),
			correlations: setTree(s.correlations).Copy(),
			jobIDs:       setTree(s.jobIDs).Copy(),
			queue:        setTree(s.queue).Copy(),
			heads:        setTree(s.heads).Copy(),
			running:      mapTree(s.running).Copy(),
			placements:   setTree(s.placements).Copy(),
			timers:       setTree(s.timers).Copy(),
			holders:      mapTree(s.holders).Copy(),
			waiters:      setTree(s.waiters).Copy(),
			ended:        setTree(s.ended).Copy(),
			bundleUsers:  mapTree(s.bundleUsers).Copy(),
			tokenHashes:  mapTree(s.tokenHashes).Copy(),
			requestIDs:   mapTree(s.requestIDs).Copy(),
			overdue:      setTree(s.overdue).Copy(),
			lateServices: setTree(s.lateServices).Copy(),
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
