// Package nemesis decides which fault strikes a lab when.
//
// Faults come from three decks, for servers, workers and clocks, which are
// played at the same time so that faults overlap. A seed shuffles each deck and
// draws every choice within a fault. Each fault heals what it broke.
package nemesis

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
)

// Clients is the help that some faults need from the workload.
type Clients interface {
	// Burst makes about so many writes, quickly.
	Burst(ctx context.Context, writes int)
	// Ambush connects to a leader that is about to be deposed. The function that
	// it returns writes through its successor and then sends it reads, both
	// ordinary and waiting ones.
	Ambush(ctx context.Context, server *lab.Node) (spring func())
	// Bait sets slow jobs running on every worker.
	Bait(ctx context.Context)
}

// Config describes the faults of a run.
type Config struct {
	Lab      *lab.Lab
	Recorder *history.Recorder
	Clients  Clients
	Seed     uint64
	// Faults names those to inject.
	Faults []string
}

type deck string

const (
	servers deck = "servers"
	workers deck = "workers"
	clocks  deck = "clocks"
)

type fault struct {
	name   string
	deck   deck
	inject func(*round)
	// network marks a fault that needs namespaces, disk one that needs a disk that
	// can fail, and onRequest one that is injected only when named.
	network, disk, onRequest bool
}

var faults = []fault{
	{name: "kill-leader", deck: servers, inject: killLeader},
	{name: "kill-follower", deck: servers, inject: killFollower},
	{name: "kill-majority", deck: servers, inject: killMajority},
	{name: "kill-servers", deck: servers, inject: killServers},
	{name: "stop-leader", deck: servers, inject: stopLeader},
	{name: "pause-leader", deck: servers, inject: pauseLeader},
	{name: "pause-follower", deck: servers, inject: pauseFollower},
	{name: "isolate-leader", deck: servers, inject: isolateLeader, network: true},
	{name: "flap-leader", deck: servers, inject: flapLeader, network: true},
	{name: "zombie-leader", deck: servers, inject: zombieLeader, network: true, disk: true},
	{name: "slow-disk-leader", deck: servers, inject: slowDiskLeader, network: true, disk: true},
	{name: "halves", deck: servers, inject: halves, network: true},
	{name: "bridge", deck: servers, inject: bridge, network: true},
	{name: "one-way", deck: servers, inject: oneWay, network: true},
	{name: "packet-loss", deck: servers, inject: packetLoss, network: true},
	{name: "one-way-loss", deck: servers, inject: oneWayLoss, network: true},
	{name: "slow-links", deck: servers, inject: slowLinks, network: true},
	{name: "slow-leader-links", deck: servers, inject: slowLeaderLinks, network: true},
	{name: "full-disk", deck: servers, inject: fullDisk, disk: true},
	{name: "full-disks", deck: servers, inject: fullDisks, disk: true},
	{name: "stalled-disk", deck: servers, inject: stalledDisk, disk: true},
	{name: "failed-write", deck: servers, inject: failedWrite, disk: true},
	{name: "power-loss", deck: servers, inject: powerLoss, disk: true},
	{name: "power-loss-all", deck: servers, inject: powerLossAll, disk: true},
	{name: "truncate", deck: servers, inject: truncate},
	{name: "wipe", deck: servers, inject: wipe},
	{name: "transfer", deck: servers, inject: transfer},
	{name: "broken-transfer", deck: servers, inject: brokenTransfer},
	{name: "snapshot-follower", deck: servers, inject: snapshotFollower},
	{name: "snapshot-leader", deck: servers, inject: snapshotLeader, network: true},
	{name: "replace-server", deck: servers, inject: replaceServer},

	{name: "kill-worker", deck: workers, inject: killWorker},
	{name: "wipe-worker", deck: workers, inject: wipeWorker},
	{name: "drain-worker", deck: workers, inject: drainWorker},
	{name: "pause-worker", deck: workers, inject: pauseWorker},
	{name: "isolate-worker", deck: workers, inject: isolateWorker, network: true},
	{name: "slow-worker-links", deck: workers, inject: slowWorkerLinks, network: true},
	{name: "exile-worker", deck: workers, inject: exileWorker, network: true, onRequest: true},

	{name: "clock-offsets", deck: clocks, inject: clockOffsets},
	{name: "clock-jumps", deck: clocks, inject: clockJumps},
}

// rests is the longest calm before each fault of a deck. The calm lets work get
// done, and leaves stretches in which no worker has an excuse to be lost.
var rests = map[deck]time.Duration{servers: 1500 * time.Millisecond, workers: 8 * time.Second, clocks: 20 * time.Second}

// Names returns the name of every fault.
func Names() []string {
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

// Select splits the wanted faults, by default the usual ones, into those that
// can be injected and those that need a network or disks which the run does not have.
func Select(wanted []string, network, disks bool) (chosen, leftOut []string, err error) {
	for _, name := range wanted {
		if name != "none" && !slices.Contains(Names(), name) {
			return nil, nil, fmt.Errorf("there is no fault %q: choose from %v, or none", name, Names())
		}
	}
	for _, f := range faults {
		switch {
		case !slices.Contains(wanted, f.name) && (len(wanted) > 0 || f.onRequest):
		case f.network && !network, f.disk && !disks:
			leftOut = append(leftOut, f.name)
		default:
			chosen = append(chosen, f.name)
		}
	}
	return chosen, leftOut, nil
}

// Run injects faults until ctx ends, and returns once all are healed.
func Run(ctx context.Context, c Config) {
	var group sync.WaitGroup
	for stream, d := range []deck{servers, workers, clocks} {
		cards := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
			return f.deck != d || !slices.Contains(c.Faults, f.name)
		})
		if len(cards) > 0 {
			group.Go(func() { c.play(ctx, cards, rand.New(rand.NewPCG(c.Seed, uint64(stream)))) })
		}
	}
	<-ctx.Done()
	group.Wait()
}

func (c Config) play(ctx context.Context, cards []fault, dealer *rand.Rand) {
	for {
		dealer.Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
		for _, f := range cards {
			// A generator for each round keeps the order of faults the same
			// however many draws the state of the cluster leads one to make.
			r := &round{Config: c, ctx: ctx, deck: f.deck, rand: rand.New(rand.NewPCG(dealer.Uint64(), 0))}
			if !r.hold(rests[f.deck]/4, rests[f.deck]) {
				return
			}
			r.play(f)
		}
	}
}
